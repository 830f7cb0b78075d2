package libmpi

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"
)

// Comm is a communicator of the host's or of ours. It is kept as its Fortran
// handle, which unlike a C handle can be checked before each use.
type Comm struct {
	lib        *Library
	fortran    int32
	Rank, Size int
	// lent is the C handle, if it needs no checking. See [Library.FromC].
	lent handle
}

// World returns MPI_COMM_WORLD.
func (l *Library) World() (Comm, error) { return l.describeC(l.world) }

// FromC returns the communicator that a C program passed as an MPI_Comm. It is
// checked only here, so it must not be used after the program's call has returned.
func (l *Library) FromC(comm uintptr) (Comm, error) {
	c, err := l.describeC(comm)
	c.lent = comm
	return c, err
}

// FromBLACS is [Library.FromC] for the communicator of a live grid, which needs no check.
func (l *Library) FromBLACS(comm uintptr) (Comm, error) {
	mu.Lock()
	defer mu.Unlock()
	c, err := l.locate(comm)
	c.lent = comm
	return c, err
}

func (l *Library) describeC(comm uintptr) (Comm, error) {
	// MPICH's first few handles cannot be taken for the address of an object.
	if high := comm &^ 0xff; l.family == mpich || high == 0x44000000 || high == 0x84000000 {
		return l.FromFortran(int32(comm))
	}
	if comm == 0 {
		return Comm{}, errors.New("the communicator is a null pointer")
	}
	return whileRunning(func() (Comm, error) { return l.describeComm(l.toFortran(comm)) })
}

// FromFortran returns the communicator with a Fortran handle.
func (l *Library) FromFortran(fortran int32) (Comm, error) {
	return whileRunning(func() (Comm, error) { return l.describeComm(fortran) })
}

// whileRunning calls f with the lock, unless MPI has ended.
func whileRunning[V any](f func() (V, error)) (none V, _ error) {
	mu.Lock()
	defer mu.Unlock()
	if err := running(); err != nil {
		return none, err
	}
	return f()
}

// MPICH's two kinds of handle are equal, and its conversions may be mere macros.
func (l *Library) toFortran(comm handle) int32 {
	if l.family == mpich {
		return int32(comm)
	}
	return int32(invoke("MPI_Comm_c2f", comm))
}

func (l *Library) toC(fortran int32) handle {
	if l.family == mpich {
		return handle(uint32(fortran))
	}
	return invoke("MPI_Comm_f2c", uintptr(fortran))
}

func (l *Library) describeComm(fortran int32) (Comm, error) {
	comm, err := l.resolve(fortran)
	if err != nil {
		return Comm{}, err
	}
	c, err := l.locate(comm)
	c.fortran = fortran
	return c, err
}

// locate returns a Comm with this process's rank and the size, but no handle.
func (l *Library) locate(comm handle) (Comm, error) {
	rank, errRank := query[int32]("MPI_Comm_rank", comm)
	size, errSize := query[int32]("MPI_Comm_size", comm)
	return Comm{lib: l, Rank: int(rank), Size: int(size)}, errors.Join(errRank, errSize)
}

// resolve returns the C handle of a live intracommunicator.
func (l *Library) resolve(fortran int32) (handle, error) {
	if f := familyOfComm(fortran); f != l.family && f != "" {
		return 0, fmt.Errorf("communicator handle %#x is one of %s, but this process has %v: build the program and its libraries with one MPI", uint32(fortran), f, l)
	}
	comm := l.toC(fortran)
	if comm == l.commNull {
		return 0, errors.New("the communicator is MPI_COMM_NULL: only its members may use one")
	}
	if comm != 0 && familyOfComm(fortran) == l.family {
		defer l.suspendAborts()()
		if inter, err := query[int32]("MPI_Comm_test_inter", comm); inter != 0 {
			return 0, errors.New("the communicator is an intercommunicator: merge it first")
		} else if err == nil {
			return comm, nil
		}
	}
	return 0, fmt.Errorf("%#x is not a communicator of %v, or it has been freed", uint32(fortran), l)
}

// suspendAborts makes an invalid handle an error, until the host's handlers are
// put back. MPI reports it through the world or through self, by version.
func (l *Library) suspendAborts() (resume func()) {
	comms := [...]handle{l.world, l.self}
	var saved [len(comms)]handle
	for i, comm := range comms { // none of these calls can fail on a predefined communicator
		saved[i], _ = query[handle]("MPI_Comm_get_errhandler", comm)
		_ = call("MPI_Comm_set_errhandler", comm, l.errorsReturn)
	}
	return func() {
		for i, comm := range comms {
			_ = call("MPI_Comm_set_errhandler", comm, saved[i])
			_ = free("MPI_Errhandler_free", saved[i])
		}
	}
}

// withComm is whileRunning for a call that needs c's C handle.
func withComm[V any](c Comm, f func(handle) (V, error)) (V, error) {
	if c.lent != 0 {
		mu.Lock()
		defer mu.Unlock()
		return f(c.lent)
	}
	return whileRunning(func() (none V, _ error) {
		comm, err := c.lib.resolve(c.fortran)
		if err != nil {
			return none, err
		}
		return f(comm)
	})
}

// Subset makes a communicator of some of c's ranks, in the given order. Only
// they take part. The result needs [Comm.Free].
func (c Comm) Subset(ranks []int) (Comm, error) {
	sorted := slices.Compact(slices.Sorted(slices.Values(ranks)))
	if len(sorted) != len(ranks) || !slices.Contains(ranks, c.Rank) || sorted[0] < 0 || sorted[len(sorted)-1] >= c.Size {
		return Comm{}, fmt.Errorf("the %d given ranks are not distinct ranks below %d that include this one, %d", len(ranks), c.Size, c.Rank)
	}
	members := make([]int32, len(ranks))
	for i, rank := range ranks {
		members[i] = int32(rank)
	}
	return withComm(c, func(comm handle) (Comm, error) {
		const tag = 32749 // Open MPI sends with it on the parent, so it is an unlikely one
		var group handle
		all, err := query[handle]("MPI_Comm_group", comm)
		if err != nil {
			return Comm{}, err
		}
		err = call("MPI_Group_incl", all, uintptr(len(members)), uintptr(unsafe.Pointer(&members[0])), uintptr(unsafe.Pointer(&group)))
		if err = errors.Join(err, free("MPI_Group_free", all)); err != nil {
			return Comm{}, err
		}
		subset, err := query[handle]("MPI_Comm_create_group", comm, group, tag)
		if err = errors.Join(err, free("MPI_Group_free", group)); err != nil {
			return Comm{}, err
		}
		return c.lib.describeComm(c.lib.toFortran(subset))
	})
}

// Free releases the result of [Comm.Subset]. MPI_Finalize has done so already.
func (c Comm) Free() error {
	_, err := withComm(c, func(comm handle) (struct{}, error) { return struct{}{}, free("MPI_Comm_free", comm) })
	if errors.Is(err, ErrFinalized) {
		return nil
	}
	return err
}

// WorldRanks returns the rank in MPI_COMM_WORLD of each of c's ranks.
func (c Comm) WorldRanks() ([]int, error) {
	return withComm(c, func(comm handle) ([]int, error) {
		own, errOwn := query[handle]("MPI_Comm_group", comm)
		world, errWorld := query[handle]("MPI_Comm_group", c.lib.world)
		if err := errors.Join(errOwn, errWorld); err != nil {
			return nil, err
		}
		from, to, ranks := make([]int32, c.Size), make([]int32, c.Size), make([]int, c.Size)
		for i := range from {
			from[i] = int32(i)
		}
		err := call("MPI_Group_translate_ranks", own, uintptr(c.Size), uintptr(unsafe.Pointer(&from[0])), world, uintptr(unsafe.Pointer(&to[0])))
		if slices.Contains(to, undefinedRank) {
			err = errors.New("the communicator has ranks from outside MPI_COMM_WORLD")
		}
		for i, rank := range to {
			ranks[i] = int(rank)
		}
		return ranks, errors.Join(err, free("MPI_Group_free", own), free("MPI_Group_free", world))
	})
}
