// Package mpi provides ranks over MPI. It opens the library at run time, so one
// binary runs under Open MPI, MPICH, Cray MPICH, Intel MPI and MVAPICH, and
// building it needs none of them.
//
// It uses the MPI that is already in the process, else the one that
// COSMA_MPI_LIB names, else one that fits the launcher.
package mpi

import (
	"errors"
	"fmt"
	"math"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/libmpi"
	"github.com/gocosma/gocosma/internal/wire"
)

// Comm is a group of MPI ranks. A context works on a private duplicate of it,
// so the program's own messages and error handlers are not disturbed.
type Comm struct{ *group }

// group keeps the embedded field unexported.
type group = wire.Handle

var _ comm.Comm = (*Comm)(nil)

func newComm(t wire.Transport) *Comm { return &Comm{group: wire.NewGroup(t)} }

// borrow wraps a communicator that is not ours to free.
func borrow(c libmpi.Comm) *Comm { return newComm(transport{comm: c}) }

// Init starts MPI, or joins it if the program already has, and returns the
// world. It fails if MPI does not see all the ranks that the launcher started.
// Without a launcher the world has one rank, even where no MPI is installed.
func Init() (*Comm, error) {
	lib, err := libmpi.Start()
	if errors.Is(err, libmpi.ErrAlone) {
		return alone(), nil
	}
	if err != nil {
		return nil, err
	}
	world, err := lib.World()
	if err != nil {
		return nil, err
	}
	return borrow(world), nil
}

// alone returns a world of one goroutine rank, which lasts as the process does.
func alone() *Comm {
	world := make(chan comm.Comm)
	go comm.Run(1, func(c comm.Comm) error {
		world <- c
		select {}
	})
	return newComm(wire.Borrow(<-world))
}

// Finalize ends MPI if [Init] started it, and otherwise does nothing. All ranks
// call it, after closing their contexts. MPI cannot be started again.
func Finalize() error { return libmpi.Finalize() }

// Launched reports whether mpirun, mpiexec, srun or the like started this
// process. The shells of sbatch and salloc do not count.
func Launched() bool { return libmpi.Launched() }

// Abort ends every rank of the job with an exit status. It does not return.
func Abort(status int) { libmpi.Abort(status) }

// FromFortran returns a communicator of the program's own MPI, given its
// Fortran handle, which C code gets from MPI_Comm_c2f. The communicator stays
// the program's, which may free it once its contexts are created. The collectives
// of package comm work on a duplicate, which [Comm.Free] releases.
func FromFortran(handle int) (*Comm, error) {
	lib, err := libmpi.Join()
	if err != nil {
		return nil, err
	}
	if handle < math.MinInt32 || handle > math.MaxUint32 {
		return nil, fmt.Errorf("%#x is too large for a Fortran handle: convert a C handle with MPI_Comm_c2f", handle)
	}
	c, err := lib.FromFortran(int32(handle))
	if err != nil {
		return nil, err
	}
	return borrow(c), nil
}

// FromEmpi returns the ranks of a communicator of github.com/emer/empi/mpi, in
// the same order. All of them call it, and no others. The program can go on
// using empi, and releases the result with [Comm.Free].
func FromEmpi(c interface {
	Rank() int
	Size() int
	AllGatherInt(dest, orig []int) error
}) (*Comm, error) {
	lib, err := libmpi.Join()
	if errors.Is(err, libmpi.ErrNotInitialized) {
		return nil, fmt.Errorf("%w (empi starts MPI only when built with -tags mpi)", err)
	}
	if err != nil {
		return nil, err
	}
	world, err := lib.World()
	if err != nil {
		return nil, err
	}
	members := make([]int, c.Size())
	if err := c.AllGatherInt(members, []int{world.Rank}); err != nil {
		return nil, fmt.Errorf("gathering the ranks of the empi communicator: %w", err)
	}
	rank := c.Rank()
	if rank < 0 || rank >= len(members) || members[rank] != world.Rank {
		return nil, errors.New("the empi communicator does not gather its ranks: build with -tags mpi")
	}
	subset, err := world.Subset(members)
	if err != nil {
		return nil, err
	}
	return newComm(transport{comm: subset, isOurs: true}), nil
}

func (c *Comm) isSetUp() bool { return c != nil && c.group != nil }

// Rank returns this rank's number, from 0.
func (c *Comm) Rank() int {
	if !c.isSetUp() {
		return 0
	}
	return c.group.Rank()
}

// Size returns the number of ranks.
func (c *Comm) Size() int {
	if !c.isSetUp() {
		return 0
	}
	return c.group.Size()
}

// Free releases c. Contexts that were created on it stay usable, and a
// communicator that belongs to the program is left alone.
func (c *Comm) Free() error {
	if !c.isSetUp() {
		return nil
	}
	return c.group.Free()
}
