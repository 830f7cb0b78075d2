package libmpi

import (
	"fmt"
	"strings"
	"sync"
	"unsafe"
)

// mu makes one MPI call at a time, as MPI_THREAD_SERIALIZED demands of contexts
// on different goroutines. It also guards the state of the process. Exported
// functions take it, and the others expect it.
var mu sync.Mutex

// invoke calls a C function whose arguments are all integers or addresses.
//
// Write the address of a Go variable as uintptr(unsafe.Pointer(&x)) in the list of
// arguments itself, here and for [call]. Only then does the directive below keep x
// in place during the call.
//
//go:uintptrescapes
func invoke(function string, args ...uintptr) uintptr {
	var all [7]uintptr
	copy(all[:], args)
	if functions[function] == 0 {
		functions[function] = symbol(function)
	}
	return callC(functions[function], all)
}

// functions holds the addresses that have been looked up, which takes longer than most calls.
var functions = map[string]uintptr{}

// call is invoke for a function that returns an error code.
//
//go:uintptrescapes
func call(function string, args ...uintptr) error {
	return failure(function, int32(invoke(function, args...)))
}

// query calls a function that stores one result through its last argument.
func query[V int32 | handle](function string, args ...uintptr) (V, error) {
	result := new(V)
	err := callWithLast(function, args, uintptr(unsafe.Pointer(result)))
	return *result, err
}

// callWithLast lets query put an address in a list of arguments, as [invoke] requires.
//
//go:uintptrescapes
func callWithLast(function string, args []uintptr, last uintptr) error {
	return call(function, append(args, last)...)
}

// free calls a function that releases an object.
func free(function string, h handle) error { return call(function, uintptr(unsafe.Pointer(&h))) }

// codeFinalized is what a hot call returns, in place of MPI's abort, after MPI_Finalize.
const codeFinalized = -1

// failure turns the code that a function has returned into an error, or nil.
func failure(function string, code int32) error {
	switch code {
	case 0:
		return nil
	case codeFinalized:
		return ErrFinalized
	}
	var cause text
	invoke("MPI_Error_string",
		uintptr(code), uintptr(unsafe.Pointer(&cause.bytes)), uintptr(unsafe.Pointer(&cause.length)))
	oneLine := strings.Join(strings.Fields(cause.String()), " ")
	return fmt.Errorf("%s failed: %s", function, oneLine)
}

// text receives a string from MPI.
type text struct {
	bytes  [maxText]byte
	length int32
}

func (t *text) String() string {
	s, _, _ := strings.Cut(string(t.bytes[:]), "\x00")
	return s
}

// hotCalls holds the addresses of the functions that carry messages. They do not go
// through invoke, but through wrappers in call_linux.go that allocate nothing.
type hotCalls struct{ finalized, isend, irecv, test, iprobe uintptr }
