//go:build cgo

package main

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// mostBytes is more than any machine can address, and far from overflowing an int.
const mostBytes = 1 << 57

// checkAddress checks what can be told of some items without looking at memory.
func checkAddress(start unsafe.Pointer, count int, size, alignment uintptr) error {
	switch {
	case start == nil:
		return errors.New("it is a null pointer")
	case uintptr(start)%alignment != 0:
		return fmt.Errorf("%p is not aligned to %d bytes", start, alignment)
	case count > mostBytes/int(size):
		return fmt.Errorf("no memory can hold its %d entries", count)
	}
	return nil
}

// checkOnHost has the kernel try a range of memory, where a fault of our own would end
// the process. That catches most wild sizes and strides, and device pointers.
func checkOnHost(start unsafe.Pointer, bytes int) error {
	intoPage := uintptr(start) % uintptr(os.Getpagesize())
	// This writes nothing back, but fails if a page is not mapped.
	_, _, errno := unix.Syscall(unix.SYS_MSYNC, uintptr(start)-intoPage, intoPage+uintptr(bytes), unix.MS_ASYNC)
	if errno == unix.ENOMEM || !isReadable(start) {
		return fmt.Errorf("the %d bytes from %p are not all in host memory", bytes, start)
	}
	return nil
}

// isReadable reports whether the kernel can read a byte. CUDA maps the addresses of device memory, but without access.
func isReadable(p unsafe.Pointer) bool {
	// Linux reads the mask before it refuses a wrong way of applying it.
	const noSuchWay, maskBytes = ^uintptr(0), 8
	word := uintptr(p) &^ (maskBytes - 1)
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGPROCMASK, noSuchWay, word, 0, maskBytes, 0, 0)
	return errno != unix.EFAULT
}

// list views a C program's list of so many entries, which must not be negative.
func list[E int | cArray](name string, start unsafe.Pointer, count int) ([]E, error) {
	if count == 0 {
		return nil, nil
	}
	var entry E
	err := checkAddress(start, count, unsafe.Sizeof(entry), unsafe.Alignof(entry))
	if err == nil {
		err = checkOnHost(start, count*int(unsafe.Sizeof(entry)))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return unsafe.Slice((*E)(start), count), nil
}
