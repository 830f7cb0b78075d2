package libmpi

import (
	"sync/atomic"
	"unsafe"
)

// serials numbers communicators, and notes whether threads may share their ranks.
// It does so in attributes, which die with each communicator.
type serials struct {
	serial, threaded attribute
	last             atomic.Uintptr
}

// attribute is a number that is kept on communicators.
type attribute struct {
	key    int32
	hasKey bool
}

// remember returns a communicator's attribute, which compute gives it the first time.
func (c Comm) remember(a *attribute, compute func() (uintptr, error)) (uintptr, error) {
	var found int32
	value, err := withComm(c, func(comm handle) (value uintptr, err error) {
		if !a.hasKey {
			err = call("MPI_Comm_create_keyval", c.lib.nullCopyAttr, c.lib.nullDeleteAttr, uintptr(unsafe.Pointer(&a.key)), 0)
			a.hasKey = err == nil
		}
		if err == nil {
			err = call("MPI_Comm_get_attr", comm, uintptr(a.key), uintptr(unsafe.Pointer(&value)), uintptr(unsafe.Pointer(&found)))
		}
		return value, err
	})
	if err != nil || found != 0 {
		return value, err
	}
	value, err = compute()
	if err != nil {
		return 0, err
	}
	return withComm(c, func(comm handle) (uintptr, error) {
		return value, call("MPI_Comm_set_attr", comm, uintptr(a.key), value)
	})
}

// Serial returns a number that no other communicator of this process ever has.
// A handle will not do: it is used again once its communicator is freed.
func (c Comm) Serial() (int, error) {
	s := &c.lib.serials
	serial, err := c.remember(&s.serial, func() (uintptr, error) { return s.last.Add(1), nil })
	return int(serial), err
}

// IsThreaded reports whether any of c's ranks has MPI_THREAD_MULTIPLE. The first
// call for a communicator is collective.
func (c Comm) IsThreaded() (bool, error) {
	threaded, err := c.remember(&c.lib.serials.threaded, func() (uintptr, error) {
		own := 0
		if c.lib.threadLevel == "MPI_THREAD_MULTIPLE" {
			own = 1
		}
		most, err := c.Max(own)
		return uintptr(most), err
	})
	return threaded != 0, err
}
