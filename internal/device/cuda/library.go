package cuda

// #include <stdlib.h>
// #include "calls.h"
import "C"

import (
	"cmp"
	"fmt"
	"sync"
	"unsafe"

	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/dl"
)

// library is one of NVIDIA's libraries, with the functions that we use.
type library struct {
	functions map[string]unsafe.Pointer
	// explain turns a status into an error.
	explain explainer
}

type explainer func(l *library, status int) error

var libcuda = sync.OnceValues(func() (*library, error) {
	l, err := load("libcuda.so.1", explainCUDA,
		"cuDriverGetVersion", "cuDeviceGetPCIBusId", "cuCtxGetCurrent", "cuCtxGetDevice",
		"cuInit", "cuGetErrorString", "cuDeviceGetCount", "cuDeviceGet", "cuDeviceGetName", "cuDeviceGetUuid_v2",
		"cuDeviceGetAttribute", "cuDevicePrimaryCtxRetain", "cuDevicePrimaryCtxRelease_v2", "cuCtxPushCurrent_v2",
		"cuCtxPopCurrent_v2", "cuMemAlloc_v2", "cuMemFree_v2", "cuMemGetInfo_v2", "cuMemHostRegister_v2",
		"cuMemHostUnregister", "cuPointerGetAttribute", "cuMemcpyAsync", "cuMemcpy2DAsync_v2", "cuStreamCreate",
		"cuStreamDestroy_v2", "cuStreamSynchronize", "cuStreamWaitEvent", "cuEventCreate", "cuEventDestroy_v2",
		"cuEventRecord", "cuEventQuery", "cuEventSynchronize", "cuIpcGetMemHandle", "cuIpcOpenMemHandle_v2",
		"cuIpcCloseMemHandle", "cuModuleLoadData", "cuModuleUnload", "cuModuleGetFunction", "cuLaunchKernel")
	if err != nil {
		return nil, err
	}
	return l, l.call(noContext, "cuInit", 0)
})

func explainCUDA(l *library, status int) error {
	if status == outOfMemory {
		return device.ErrOutOfMemory
	}
	return fmt.Errorf("%s (CUDA error %d)", text(l.raw(noContext, "cuGetErrorString", outputSecond, word(status)).value), status)
}

var libnccl = sync.OnceValues(func() (*library, error) {
	return load("libnccl.so.2", explainNCCL, "ncclGetUniqueId", "ncclCommInitRank", "ncclCommDestroy", "ncclCommAbort",
		"ncclCommGetAsyncError", "ncclGroupStart", "ncclGroupEnd", "ncclSend", "ncclRecv")
})

func explainNCCL(_ *library, status int) error {
	return fmt.Errorf("NCCL error %d (NCCL_DEBUG=WARN says more)", status)
}

// Statuses of the driver.
const (
	outOfMemory = 2
	notReady    = 600
)

// load opens the first copy of a library that can be found.
func load(soname string, explain explainer, functions ...string) (*library, error) {
	var first error
	for _, c := range candidates(soname) {
		lib, err := dl.Open(c.name, false)
		if err == nil {
			return bind(lib, explain, functions...)
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// bind looks up the functions of an open library.
func bind(lib *dl.Lib, explain explainer, functions ...string) (*library, error) {
	l := &library{functions: map[string]unsafe.Pointer{}, explain: explain}
	for _, name := range functions {
		l.functions[name] = lib.Sym(name)
		if l.functions[name] == nil {
			return nil, fmt.Errorf("%s is too old: it has no %s", lib.Path(), name)
		}
	}
	return l, nil
}

// A word is an integer, a handle, or an address outside Go's memory.
type word = C.word

func address(p unsafe.Pointer) word { return word(uintptr(p)) }

func pointer(w word) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&w)) }

func text(w word) string { return C.GoString((*C.char)(pointer(w))) }

// noContext is the scope of a call that leaves the thread's context alone.
var noContext C.scope

// An output says which argument of a function is the address of its result.
type output int

const (
	noOutput     output = -1
	outputFirst  output = 0
	outputSecond output = 1
)

// raw calls a function of up to six words. The argument at the output's place, if
// one is given, is replaced by the address of the result's value.
func (l *library) raw(in C.scope, name string, out output, args ...word) C.result {
	var x [6]word
	copy(x[:], args)
	return C.cuda_call(in, l.functions[name], C.int(out), x[0], x[1], x[2], x[3], x[4], x[5])
}

// check turns the status of a call into an error.
func (l *library) check(name string, status C.int) error {
	if status == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", name, l.explain(l, int(status)))
}

// call calls a function of words.
func (l *library) call(in C.scope, name string, args ...word) error {
	return l.check(name, l.raw(in, name, noOutput, args...).status)
}

// get calls a function whose first argument is its output, and the rest words.
func (l *library) get(in C.scope, name string, args ...word) (word, error) {
	var x [6]word
	copy(x[1:], args)
	r := l.raw(in, name, outputFirst, x[:]...)
	return r.value, l.check(name, r.status)
}

// fill calls a function whose first argument is a buffer that it reads or writes.
func (l *library) fill(in C.scope, name string, buffer []byte, args ...word) error {
	return withMemory(buffer, func(p word) error { return l.call(in, name, append([]word{p}, args...)...) })
}

// withMemory lends f a C copy of a buffer, and copies it back.
func withMemory(buffer []byte, f func(word) error) error {
	p := C.CBytes(buffer)
	defer C.free(p)
	err := f(address(p))
	copy(buffer, unsafe.Slice((*byte)(p), len(buffer)))
	return err
}
