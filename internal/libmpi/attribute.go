package libmpi

import (
	"sync/atomic"
	"unsafe"
)

// attributes is what this package keeps on communicators. MPI drops an attribute
// when its communicator is freed.
type attributes struct {
	serial     attribute // see [Comm.Serial]
	threaded   attribute // 1 or 0; see [Comm.IsThreaded]
	lastSerial atomic.Uintptr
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
			err = call("MPI_Comm_create_keyval",
				c.lib.abi.nullCopyAttr, c.lib.abi.nullDeleteAttr, uintptr(unsafe.Pointer(&a.key)), 0)
			if err != nil {
				return 0, err
			}
			a.hasKey = true
		}
		err = call("MPI_Comm_get_attr",
			comm, uintptr(a.key), uintptr(unsafe.Pointer(&value)), uintptr(unsafe.Pointer(&found)))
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
	kept := &c.lib.attributes
	next := func() (uintptr, error) { return kept.lastSerial.Add(1), nil }
	serial, err := c.remember(&kept.serial, next)
	return int(serial), err
}

// IsThreaded reports whether any of c's ranks has MPI_THREAD_MULTIPLE. The first
// call for a communicator is collective.
func (c Comm) IsThreaded() (bool, error) {
	threaded, err := c.remember(&c.lib.attributes.threaded, func() (uintptr, error) {
		own := 0
		if c.lib.threadLevel == "MPI_THREAD_MULTIPLE" {
			own = 1
		}
		most, err := c.Max(own)
		return uintptr(most), err
	})
	return threaded != 0, err
}
