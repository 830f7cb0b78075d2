package gpu

import (
	"iter"
	"math"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/tiling"
)

// Overheads, in seconds, and device memory's speed relative to the bus.
const (
	copyLatency  = 8e-6
	gemmLatency  = 10e-6
	memoryPerBus = 40
	pageableRate = 0.7 // of the bus, through the bounce buffers
)

// bestTasks returns the tasks of the recipe that the model finds fastest.
func bestTasks(job job, device Info) []task {
	j := &job
	var best, list []task
	least := math.Inf(1)
	for r := range recipes(j, device) {
		list = r.tasks(list[:0], j)
		if time := predict(list, j, device); time < least {
			best, list, least = list, best, time
		}
	}
	return best
}

// recipes yields the recipes that are worth a look.
func recipes(j *job, device Info) iter.Seq[recipe] {
	m, n, k := j.size.M, j.size.N, j.size.K
	whole := task{multiply, 0, 0, 0, m, n, k}
	// Panels can grow as fast as the arithmetic outlasts their upload.
	growth := max(1, min(2, j.gemmTime(whole, device)/(j.copyTime(m+n, k, device))))
	return func(yield func(recipe) bool) {
		if !yield(recipe{tail: k, strip: max(m, n)}) {
			return
		}
		for strip := 2 * granule; strip <= widestPanel/2; strip *= 2 {
			for _, share := range []int{64, 56, 48, 40, 32, 24, 16, 12, 8, 4, 2, 1, 0} {
				r := recipe{tail: min(k, tiling.Ceil(k*share/64, granule)*granule), strip: strip, growth: growth}
				if r.tail > 0 && !j.downC && !j.upC || (m+n+k-r.tail)/strip > 1024 {
					continue
				}
				if j.upC {
					r.head = k - r.tail
				}
				for _, r.columns = range []bool{true, false} {
					if !yield(r) {
						return
					}
				}
			}
		}
	}
}

// predict returns when the last of some tasks ends, given one engine each for
// uploads, arithmetic and downloads.
func predict(tasks []task, j *job, device Info) float64 {
	var up, compute, down float64
	if j.busy {
		compute = j.gemmTime(task{m: j.size.M, n: j.size.N, k: j.size.K}, device)
	}
	for _, t := range tasks {
		switch t.do {
		case uploadA:
			up += j.copyTime(t.m, t.k, device)
		case uploadB:
			up += j.copyTime(t.k, t.n, device)
		case uploadC:
			up += j.copyTime(t.m, t.n, device)
		case multiply:
			compute = max(compute, up) + j.gemmTime(t, device)
		case download:
			down = max(down, compute) + j.copyTime(t.m, t.n, device)
		}
	}
	return max(compute, down)
}

func (j *job) copyTime(rows, cols int, device Info) float64 {
	rate := device.Bus
	if j.pageable {
		rate *= pageableRate
	}
	return copyLatency + float64(rows)*float64(cols)*float64(j.kind.Size())/rate
}

// gemmTime counts the arithmetic, the passes over device memory, and the cores
// that idle in the last wave of thread blocks.
func (j *job) gemmTime(t task, device Info) float64 {
	m, n, k := float64(t.m), float64(t.n), float64(t.k)
	idle := 0.15 * float64(device.Cores) * 128 * 128 * 8 / float64(j.kind.Size())
	flops, words := j.kind.Flops()*(m*n+idle)*k, m*k+k*n+m*n
	if j.threeM {
		flops, words = 0.75*flops, 5*words
	}
	return gemmLatency + flops/device.Flops(j.kind) + words*float64(j.kind.Size())/(memoryPerBus*device.Bus)
}

// Estimate returns about how many seconds a device takes for a product in host memory.
func Estimate(size tiling.Split, kind dense.Kind, device Info) float64 {
	j := job{size: size, kind: kind}
	bus := j.copyTime(size.M+size.N, size.K, device) + j.copyTime(size.M, size.N, device)
	return 5*gemmLatency + max(bus, j.gemmTime(task{m: size.M, n: size.N, k: size.K}, device))
}
