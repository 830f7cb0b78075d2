package pipeline

import (
	"iter"
	"math"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// The overheads of the model, as measured on an H100.
const (
	copyLatency  = 5e-6   // seconds
	gemmLatency  = 10e-6  // seconds
	pieceLatency = 100e-9 // seconds, for each column of which a copy takes only a piece
	memoryPerBus = 40     // the rate of device memory, relative to the bus
	duplex       = 0.8    // of the bus, for each direction while both are busy

	// A bus that other guests of the machine use too.
	crowdedRate, crowdedDuplex = 0.76, 0.6
	// Unpinned memory goes as fast as the CPUs copy it.
	pageableRate, pageableDuplex = 0.8, 0.6
)

// bestTasks returns the tasks of the recipe that the model finds fastest.
func bestTasks(j job, dev device.Info) []task { return bestRecipe(&j, dev).tasks(nil, &j) }

func bestRecipe(j *job, dev device.Info) (best recipe) {
	var list []task
	var line timeline
	least := math.Inf(1)
	for r := range recipes(j, dev) {
		list = r.tasks(list[:0], j)
		if time := line.score(list, j, dev); time < least {
			best, least = r, time
		}
	}
	return best
}

// recipes yields the recipes that are worth a look.
func recipes(j *job, dev device.Info) iter.Seq[recipe] {
	m, n, k := j.size.M, j.size.N, j.size.K
	return func(yield func(recipe) bool) {
		if !yield(recipe{lead: n, strip: n, panel: k, growth: 1}) {
			return
		}
		for _, r := range outlines(j, dev) {
			// Panels can change as fast as the arithmetic outlasts their upload.
			upload := j.copyTime(m, k, false, crowded(dev))
			if !r.wholeB {
				upload += j.copyTime(r.lead, k, false, crowded(dev))
			}
			r.growth = max(0.5, min(2, j.gemmTime(m, r.lead, k, dev)/upload))
			for r.strip = 2 * granule; r.strip < max(m, n, k); r.strip *= 2 {
				if r.panel = r.strip; j.threeM { // whose strips must be wide, but whose start need not wait
					r.panel = max(r.strip/4, 2*granule)
				}
				if !r.isTooFine(j) && !yield(r) {
					return
				}
			}
		}
	}
}

// outlines lists recipes without their widths.
func outlines(j *job, dev device.Info) (list []recipe) {
	m, n, k := j.size.M, j.size.N, j.size.K
	share := func(size, of32 int) int { return max(1, min(size, dense.Ceil(size*of32/32, granule)*granule)) }
	leads, tails := []int{1, 2, 3, 4, 6, 8, 10, 12, 14, 16, 20, 24, 32}, []int{1, 4, 8, 16, 24, 32}
	if !j.upC && j.downC && j.gemmTime(m, n, k, dev) > 1.5*j.copyTime(m+n, k, false, dev) {
		// With the bus to spare, the model cannot tell many recipes apart. Of
		// those, a deep tail over all columns measures about 3% faster.
		leads, tails = leads[:2], tails[3:]
	}
	for _, lead := range leads {
		list = append(list, recipe{lead: share(n, lead), wholeB: true}, recipe{lead: share(n, lead)})
	}
	for _, tail := range tails {
		list = append(list, recipe{lead: n, tail: share(k, tail), tall: true}, recipe{lead: n, tail: share(k, tail)})
	}
	return list
}

// isTooFine reports whether a recipe has more tasks than could pay.
func (r recipe) isTooFine(j *job) bool {
	length := j.size.N - r.lead
	if r.tail > 0 {
		length += j.size.M + r.lead
	}
	const most = 512
	return length/r.strip > most || math.Abs(r.growth-1) < 0.1 && j.size.K/r.panel > most
}

// partTime returns the time to copy a rows×cols part of op(X), which is m×n.
func (j *job) partTime(op dense.Op, rows, cols, m, n int, dev device.Info) float64 {
	rows, cols = dense.Orient(op, rows, cols)
	m, _ = dense.Orient(op, m, n)
	return j.copyTime(rows, cols, rows < m, dev)
}

func (j *job) copyTime(rows, cols int, inPieces bool, dev device.Info) float64 {
	time := float64(rows) * float64(cols) * float64(j.kind.Size()) / dev.Bus
	if j.pageable {
		time /= pageableRate
	} else if inPieces {
		time += pieceLatency * float64(cols)
	}
	return copyLatency + time
}

// gemmTime counts the arithmetic, the passes over device memory, and the cores
// that idle in the last wave of thread blocks.
func (j *job) gemmTime(rows, cols, depth int, dev device.Info) float64 {
	m, n, k := float64(rows), float64(cols), float64(depth)
	idle := 0.03 * float64(dev.Cores) * 128 * 128 * 8 / float64(j.kind.Size())
	flops, words := j.kind.Flops()*(m*n+idle)*k, 0.5*(m*k+k*n)+m*n
	if j.threeM {
		flops, words = 0.75*flops, words+2.5*k*n+5*m*n // the planes of A are mostly reused
	}
	return gemmLatency + flops/dev.Flops(j.kind) + words*float64(j.kind.Size())/(memoryPerBus*dev.Bus)
}

// Estimate returns about how many seconds a device takes for a product in host memory.
func Estimate(size dense.MNK, kind dense.Kind, dev device.Info) float64 {
	j := job{size: size, kind: kind}
	bus := j.copyTime(size.M+size.N, size.K, false, dev) + j.copyTime(size.M, size.N, false, dev)
	return 5*gemmLatency + max(bus, j.gemmTime(size.M, size.N, size.K, dev))
}
