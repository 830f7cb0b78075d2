// Miniapp multiplies two matrices over many ranks, times the product and can
// check it. The matrices are random, or come from NumPy's .npy files.
//
//	miniapp -m 746 -n 746 -k 746 --type=zdouble --ranks 8 --test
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
	o, err := parseFlags(args)
	// A launcher of one task, such as srun for a shell, leaves --ranks its meaning.
	if !mpi.Launched() || libmpi.Describe().LauncherRanks == 1 && (o.ranks > 1 || o.help) {
		return onGoroutines(o, err)
	}
	return onMPI(o, err)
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
	if o.plan {
		ranks = 1
	}
	var mpiErr error
	if o.doctor {
		mpiErr = tryMPI()
		defer mpi.Finalize() // nothing rests on it
	}
	var once sync.Once
	finish := func(err error) int {
		once.Do(func() { complain(err) })
		return status(err)
	}
	return finish(comm.Run(ranks, func(world comm.Comm) error {
		j, err := newJob(world, o)
		if err != nil {
			return err
		}
		j.mpiErr = mpiErr
		if err = j.run(nil); err != nil {
			time.AfterFunc(grace, func() { os.Exit(finish(err)) }) // a rank that is stuck never returns
		}
		return err
	}))
}

// onMPI runs one rank of a launched job. It starts MPI even for --help or a bad
// flag, since other ranks may have other flags, and would wait for this one.
func onMPI(o *options, flagErr error) int {
	world, err := mpi.Init()
	if err != nil {
		return withoutMPI(o, flagErr, err)
	}
	if flagErr == nil && !o.plan && o.ranks != 0 && o.ranks != world.Size() {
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
