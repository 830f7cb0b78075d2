package pipeline

import (
	"math"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// The engines of a device, each of which waits for the one before.
const (
	uploading = iota
	multiplying
	downloading
	engines
)

// A timeline holds the work of each engine, and is reused between predictions.
type timeline [engines][]work

type work struct {
	time  float64
	after int // how many works of the engine before must be done
}

// score predicts some tasks on the device as it is, and with a bus that other
// traffic has slowed, so that the choice does well on both.
func (l *timeline) score(tasks []task, j *job, dev device.Info) float64 {
	return l.predict(tasks, j, dev, duplex) + l.predict(tasks, j, crowded(dev), crowdedDuplex)
}

func crowded(dev device.Info) device.Info {
	dev.Bus *= crowdedRate
	return dev
}

// predict returns when the last of some tasks ends.
func (l *timeline) predict(tasks []task, j *job, dev device.Info, together float64) float64 {
	for e := range l {
		l[e] = l[e][:0]
	}
	if j.busy {
		l[multiplying] = append(l[multiplying], work{time: j.gemmTime(j.size.M, j.size.N, j.size.K, dev)})
	}
	for _, t := range tasks {
		switch t.do {
		case uploadA:
			l.add(uploading, j.partTime(j.opA, t.m, t.k, j.size.M, j.size.K, dev))
		case uploadB:
			l.add(uploading, j.partTime(j.opB, t.k, t.n, j.size.K, j.size.N, dev))
		case uploadC:
			l.add(uploading, j.partTime(dense.NoTrans, t.m, t.n, j.size.M, j.size.N, dev))
		case multiply:
			l.add(multiplying, j.gemmTime(t.m, t.n, t.k, dev))
		case download:
			l.add(downloading, j.partTime(dense.NoTrans, t.m, t.n, j.size.M, j.size.N, dev))
		}
	}
	if j.pageable {
		return l.play(pageableDuplex)
	}
	return l.play(together)
}

func (l *timeline) add(engine int, time float64) {
	w := work{time: time}
	if engine > 0 {
		w.after = len(l[engine-1])
	}
	l[engine] = append(l[engine], w)
}

// play runs the engines to the end. While both copy, each goes at the given rate.
func (l *timeline) play(together float64) (now float64) {
	var done [engines]int
	for {
		var rate [engines]float64
		for e, works := range l {
			if done[e] < len(works) && (e == 0 || works[done[e]].after <= done[e-1]) {
				rate[e] = 1
			}
		}
		if rate[uploading] > 0 && rate[downloading] > 0 {
			rate[uploading], rate[downloading] = together, together
		}
		first, step := -1, math.Inf(1)
		for e, r := range rate {
			if r > 0 && l[e][done[e]].time/r < step {
				first, step = e, l[e][done[e]].time/r
			}
		}
		if first < 0 {
			return now
		}
		for e, r := range rate {
			if r > 0 {
				l[e][done[e]].time -= r * step
			}
		}
		now += step
		done[first]++
	}
}
