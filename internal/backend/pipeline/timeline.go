package pipeline

import (
	"math"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// A unit is a part of a device that works beside the others. Each takes its input
// from the one before.
type unit int

const (
	uploading unit = iota
	multiplying
	downloading
	units
)

// A timeline plays commands on the model of a device. It holds the work of each
// unit, and is reused between predictions.
type timeline [units][]work

// work is a command as the model sees it.
type work struct {
	timeLeft float64
	after    int // how many works of the unit before must be done first
}

// score averages the times of some commands on a free bus and on a crowded one, so that
// the best recipe does well on both.
func (l *timeline) score(commands []command, spec *boxSpec, gpu device.Info) float64 {
	return (l.predict(commands, spec, gpu, freeDuplex) + l.predict(commands, spec, crowded(gpu), crowdedDuplex)) / 2
}

// predict returns when the last of some commands ends.
func (l *timeline) predict(commands []command, spec *boxSpec, gpu device.Info, duplex float64) float64 {
	for u := range l {
		l[u] = l[u][:0]
	}
	whole := spec.size
	if spec.busy {
		l.add(multiplying, spec.arithmetic.time(whole, gpu)) // the box before
	}
	for _, c := range commands {
		size := c.part.size()
		switch c.action {
		case uploadA:
			l.add(uploading, spec.blockTime(spec.opA, extentOfA(size), extentOfA(whole), gpu))
		case uploadB:
			l.add(uploading, spec.blockTime(spec.opB, extentOfB(size), extentOfB(whole), gpu))
		case uploadC:
			l.add(uploading, spec.blockTime(dense.NoTrans, extentOfC(size), extentOfC(whole), gpu))
		case multiply:
			l.add(multiplying, spec.arithmetic.time(size, gpu))
		case download:
			l.add(downloading, spec.blockTime(dense.NoTrans, extentOfC(size), extentOfC(whole), gpu))
		}
	}
	if spec.pageable {
		duplex = pageableDuplex
	}
	return l.play(duplex)
}

// add gives a unit work that waits for all that the unit before it has so far.
func (l *timeline) add(u unit, time float64) {
	w := work{timeLeft: time}
	if u != uploading {
		w.after = len(l[u-1])
	}
	l[u] = append(l[u], w)
}

// play goes from the end of one work to the end of the next, until none is left.
func (l *timeline) play(duplex float64) (now float64) {
	var done [units]int
	for {
		rates := l.rates(done, duplex)

		var endsFirst unit
		elapsed := math.Inf(1)
		for u := range units {
			if rates[u] == 0 {
				continue
			}
			untilEnd := l[u][done[u]].timeLeft / rates[u]
			if untilEnd < elapsed {
				endsFirst = u
				elapsed = untilEnd
			}
		}
		if math.IsInf(elapsed, 1) {
			return now
		}

		for u := range units {
			if rates[u] > 0 {
				l[u][done[u]].timeLeft -= rates[u] * elapsed
			}
		}
		now += elapsed
		done[endsFirst]++
	}
}

// rates returns how fast each unit goes once so many works are done: 0 if it waits.
func (l *timeline) rates(done [units]int, duplex float64) (rates [units]float64) {
	for u := range units {
		hasWork := done[u] < len(l[u])
		if hasWork && (u == uploading || l[u][done[u]].after <= done[u-1]) {
			rates[u] = 1
		}
	}
	if rates[uploading] > 0 && rates[downloading] > 0 {
		rates[uploading] = duplex
		rates[downloading] = duplex
	}
	return rates
}
