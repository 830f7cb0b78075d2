package libmpi

import (
	"os"
	"strings"
	"unsafe"
)

// deviceSupport says whether MPI takes buffers in CUDA device memory.
type deviceSupport struct {
	aware  bool
	whyNot string // with the cure; empty if MPI was simply built without support
}

// takesDevicePointers asks about this run: a CUDA-aware build may have it off.
func (l *Library) takesDevicePointers() bool {
	const cuda = 0 // MPIX_GPU_SUPPORT_CUDA
	switch {
	case strings.Contains(l.vendor, "CRAY"):
		return os.Getenv("MPICH_GPU_SUPPORT_ENABLED") == "1"
	case symbol("MPIX_GPU_query_support") != 0:
		var supported int32
		return call("MPIX_GPU_query_support", cuda, uintptr(unsafe.Pointer(&supported))) == nil && supported != 0
	case symbol("MPIX_Query_cuda_support") != 0:
		return int32(invoke("MPIX_Query_cuda_support")) == 1
	}
	return false
}
