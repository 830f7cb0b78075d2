package libmpi

import (
	"errors"
	"fmt"
)

// Comm is a communicator of the host's or of ours. It is kept as its Fortran
// handle, which unlike a C handle can be checked before each use.
type Comm struct {
	lib        *Library
	fortran    int32
	Rank, Size int
	// lent is the C handle if that needs no checking, and otherwise 0. See [Library.FromC].
	lent handle
}

// World returns MPI_COMM_WORLD.
func (l *Library) World() (Comm, error) { return l.describeC(l.abi.world) }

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

// describeC checks a C handle, and returns its communicator.
func (l *Library) describeC(comm uintptr) (Comm, error) {
	// A program that was built with MPICH may pass its handle to a process with Open
	// MPI, which would take it for an address and crash. The first 256 of MPICH's
	// predefined and of its created communicators are recognised, to be refused.
	const predefined, created = 0x44000000, 0x84000000
	high := comm &^ 0xff
	if l.abi.family == mpich || high == predefined || high == created {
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

// Fortran returns c's Fortran handle.
func (c Comm) Fortran() (int32, error) {
	return withComm(c, func(comm handle) (int32, error) { return c.lib.toFortran(comm), nil })
}

// MPICH's two kinds of handle are equal, and its conversions may be mere macros.
func (l *Library) toFortran(comm handle) int32 {
	if l.abi.family == mpich {
		return int32(comm)
	}
	return int32(invoke("MPI_Comm_c2f", comm))
}

func (l *Library) toC(fortran int32) handle {
	if l.abi.family == mpich {
		return handle(uint32(fortran))
	}
	return invoke("MPI_Comm_f2c", uintptr(fortran))
}

// describeComm checks a Fortran handle, and returns its communicator.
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
	maker := familyOfComm(fortran)
	if maker != l.abi.family && maker != "" {
		return 0, fmt.Errorf("communicator handle %#x is one of %s, but this process has %v: "+
			"build the program and its libraries with one MPI", uint32(fortran), maker, l)
	}
	comm := l.toC(fortran)
	if comm == l.abi.commNull {
		return 0, errors.New("the communicator is MPI_COMM_NULL: only its members may use one")
	}
	if comm != 0 && maker == l.abi.family {
		resume := l.suspendAborts()
		defer resume()
		isInter, err := query[int32]("MPI_Comm_test_inter", comm)
		if isInter != 0 {
			return 0, errors.New("the communicator is an intercommunicator: merge it first")
		}
		if err == nil {
			return comm, nil
		}
	}
	return 0, fmt.Errorf("%#x is not a communicator of %v, or it has been freed", uint32(fortran), l)
}

// suspendAborts makes MPI return an error for an invalid handle, and not abort,
// until resume puts the host's error handlers back. Some versions of MPI report
// such a handle to MPI_COMM_WORLD's handler, and others to MPI_COMM_SELF's.
func (l *Library) suspendAborts() (resume func()) {
	comms := [...]handle{l.abi.world, l.abi.self}
	var saved [len(comms)]handle
	for i, comm := range comms { // none of these calls can fail on a predefined communicator
		saved[i], _ = query[handle]("MPI_Comm_get_errhandler", comm)
		_ = call("MPI_Comm_set_errhandler", comm, l.abi.errorsReturn)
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
