package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/test/cases"
	"github.com/gocosma/gocosma/internal/wire"
)

// isSwept reports whether a seed's product is run once for each step, with a fault at
// that step. The others get one run with a fault, at a random step.
func isSwept(seed uint64) bool { return seed%100 == 0 }

var errHang = errors.New("hang")

// products runs random cases on unruly goroutine ranks, without a fault and with.
func products(out io.Writer, seed uint64, count int, patience time.Duration) error {
	var next, faults, failures atomic.Int64
	var printing sync.Mutex
	var jobs sync.WaitGroup
	for range 2 * runtime.GOMAXPROCS(0) { // ranks mostly wait
		jobs.Go(func() {
			for i := next.Add(1); i <= int64(count); i = next.Add(1) {
				p := newProduct(seed+uint64(i-1), patience)
				injected, err := p.attack()
				faults.Add(int64(injected))
				printing.Lock()
				if err != nil {
					failures.Add(1)
					fmt.Fprintf(out, "--seed %d --count 1 fails on %d ranks: %v\n", p.seed, p.ranks, err)
				} else if i%1000 == 0 {
					fmt.Fprintf(out, "%d of %d\n", i, count)
				}
				printing.Unlock()
			}
		})
	}
	jobs.Wait()
	fmt.Fprintf(out, "%d products, %d runs with a fault, %d failures\n", count, faults.Load(), failures.Load())
	if failures.Load() > 0 {
		return errors.New("the campaign failed")
	}
	return nil
}

// product is a collective job that checks its own result.
type product struct {
	seed     uint64
	ranks    int
	run      func(comm.Comm) error
	patience time.Duration // a run that takes longer hangs
	random   *rand.Rand
}

func newProduct(seed uint64, patience time.Duration) product {
	random := rand.New(rand.NewPCG(seed, 0))
	limits := []int{4, 8, 16, 64}
	most := limits[random.IntN(len(limits))]
	switch {
	case isSwept(seed) && isRoutine(seed): // which takes more steps
		most = 4
	case isSwept(seed) || isLarge(seed):
		most = 8
	}
	ranks := 1 + random.IntN(most)
	c := draw(seed, ranks)
	return product{
		seed:     seed,
		ranks:    ranks,
		run:      func(world comm.Comm) error { return c.Run(world) },
		patience: patience,
		random:   random,
	}
}

// attack runs the product without a fault, which counts the steps of one rank, and
// then with faults on that rank. It returns the number of runs with a fault, and
// the first failure.
func (p product) attack() (faults int, err error) {
	victim := p.random.IntN(p.ranks)
	steps, err := p.try(victim, noFault)
	if err != nil || steps == 0 {
		return 0, err
	}
	first, last := 1, steps
	if !isSwept(p.seed) {
		first += p.random.IntN(steps)
		last = first
	}
	for step := first; step <= last; step++ {
		faults++
		if _, err := p.try(victim, step); err != nil {
			return faults, fmt.Errorf("with a fault at step %d of %d on rank %d: %w", step, steps, victim, err)
		}
	}
	return faults, nil
}

// try makes one run, in which the victim fails at a step unless that is noFault. It
// returns the steps that the victim took, and what was not as it should be.
func (p product) try(victim, failAt int) (steps int, err error) {
	ctx, cancel := context.WithTimeoutCause(context.Background(), p.patience, errHang)
	defer cancel()
	// No rank returns before all have finished, since the transport would tell
	// the others, and so hide a hang that MPI would not.
	var finished sync.WaitGroup
	finished.Add(p.ranks)
	ended := make(chan error, 1)
	var victimSteps atomic.Int64
	go func() {
		ended <- comm.RunContext(ctx, p.ranks, func(c comm.Comm) error {
			stream := uint64(failAt<<16 + c.Rank()) // another for each run and rank
			u := &unruly{random: rand.New(rand.NewPCG(p.seed, stream))}
			if c.Rank() == victim {
				u.failAt = failAt
				defer func() { victimSteps.Store(int64(u.steps)) }()
			}
			err := p.run(wire.Tap(c, u.tap))
			finished.Done()
			finished.Wait()
			runHasFault := failAt != noFault
			return judge(c.Rank(), u, err, runHasFault)
		})
	}()
	select {
	case err = <-ended:
	case <-time.After(2 * p.patience): // a rank is stuck where it does not notice that ctx is done
		err = errHang
	}
	return int(victimSteps.Load()), err
}

// On a starved machine a rank may stop waiting for the reason, and name only who failed.
var namesFault = regexp.MustCompile(errInjected.Error() + `|rank \d+ gave up`)

// judge holds a rank to this: it has the right result, or an error that names
// the fault. The victim always has the error.
func judge(rank int, u *unruly, err error, runHasFault bool) error {
	isVictim := u.failAt != noFault
	switch {
	case err == nil && isVictim:
		return fmt.Errorf("rank %d took %d steps and reported no fault", rank, u.steps)
	case err == nil:
		return nil
	case runHasFault && reportsOnlyTheFault(err):
		return nil
	}
	return fmt.Errorf("rank %d: %w", rank, err)
}

func reportsOnlyTheFault(err error) bool {
	if errors.Is(err, cases.ErrWrong) || errors.Is(err, errHang) {
		return false
	}
	return namesFault.MatchString(err.Error())
}
