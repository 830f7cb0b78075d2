// Miniapp multiplies two matrices over many ranks, times the product and can
// check it. The matrices are random, or come from NumPy's .npy files. With
// --routine it does the same for the symmetric and triangular routines.
//
//	miniapp -m 746 -n 746 -k 746 --type=zdouble --ranks 8 --test
//	miniapp --routine trsm --side right -m 2000 -n 1000 --ranks 4 --test
//	srun -n 64 miniapp --a A.npy --b B.npy --out C.npy
//	mpirun -n 4 miniapp --doctor
//
// It takes the flags of COSMA's cosma_miniapp and pxgemm_miniapp. Run it with
// --help for the list, or see docs/miniapp.md.
package main

import (
	"os"
	"sync"
	"time"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/internal/libmpi"
)

// The exit statuses.
const (
	success = iota
	failure
	badUsage
)

func main() { os.Exit(start(os.Args[1:])) }

func start(args []string) int {
	o, flagErr := parseFlags(args)
	if !mpi.Launched() {
		return onGoroutines(o, flagErr)
	}
	// In a shell that srun has started, the miniapp seems to be a launch of one rank.
	// There --ranks still asks for goroutines, and --help needs no MPI.
	launchOfOne := libmpi.Describe().LauncherRanks == 1
	if launchOfOne && (o.ranks > 1 || o.help) {
		return onGoroutines(o, flagErr)
	}
	return onMPI(o, flagErr)
}

// onGoroutines runs the job within this process, with no MPI.
func onGoroutines(o *options, flagErr error) int {
	if flagErr != nil {
		return complain(flagErr)
	}
	if o.help {
		return complain(printUsage())
	}
	ranks := max(o.ranks, 1)
	if o.planOnly {
		ranks = 1 // it makes the plan for any number
	}
	var mpiErr error
	if o.doctor {
		mpiErr = tryMPI()
		defer mpi.Finalize() // nothing rests on it
	}
	// A rank's timer and the end of comm.Run may both finish the job, but only one prints.
	var once sync.Once
	finish := func(err error) int {
		once.Do(func() { complain(err) })
		return status(err)
	}
	err := comm.Run(ranks, func(world comm.Comm) error {
		j, err := newJob(world, o)
		if err != nil {
			return err
		}
		j.mpiErr = mpiErr
		err = j.run(nil)
		if err != nil {
			// If another rank is stuck, comm.Run never returns.
			time.AfterFunc(grace, func() { os.Exit(finish(err)) })
		}
		return err
	})
	return finish(err)
}

// onMPI runs one rank of a launched job. It starts MPI even for --help or a bad
// flag, since other ranks may have other flags, and would wait for this one.
func onMPI(o *options, flagErr error) int {
	world, err := mpi.Init()
	if err != nil {
		return withoutMPI(o, flagErr, err)
	}
	otherRanks := o.ranks != 0 && o.ranks != world.Size()
	if flagErr == nil && otherRanks && !o.planOnly {
		flagErr = usagef("--ranks %d contradicts the launcher's %d ranks: drop one of the two", o.ranks, world.Size())
	}
	j, err := newJob(world, o)
	if err != nil {
		mpi.Abort(complain(err))
	}
	if err := j.run(flagErr); err != nil {
		return j.fail(err)
	}
	return complain(mpi.Finalize())
}
