// Package cuda is the little of CUDA that the floor and cuBLASXt need. It
// shares nothing with the library's binding, so that a slow choice there cannot
// also slow the yardstick.
package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/gocosma/gocosma/bench/internal/ccall"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dl"
)

// Device is the primary context of the first GPU. Each method returns once the
// GPU has finished. Host arrays are packed.
type Device struct {
	driver, cublas *dl.Lib
	context        uintptr
	handle         uintptr // of cuBLAS
	xt             uintptr // the handle of cuBLASXt, from the first XtGemm until CloseXt

	uploadStream, downloadStream uintptr // made by the first Duplex
}

// Open loads the driver and cuBLAS. The device stays open until the process ends.
func Open() (d *Device, err error) {
	d = new(Device)
	d.driver, err = dl.Open("libcuda.so.1", false)
	if err != nil {
		return nil, err
	}
	d.cublas, err = openCublas()
	if err != nil {
		return nil, err
	}
	if err := invoke(d.driver, "cuInit", 0); err != nil {
		return nil, err
	}
	var device int32
	if err := invoke(d.driver, "cuDeviceGet", uintptr(unsafe.Pointer(&device)), 0); err != nil {
		return nil, err
	}
	if err := invoke(d.driver, "cuDevicePrimaryCtxRetain", uintptr(unsafe.Pointer(&d.context)), uintptr(device)); err != nil {
		return nil, err
	}
	return d, d.call(d.cublas, "cublasCreate_v2", uintptr(unsafe.Pointer(&d.handle)))
}

func openCublas() (*dl.Lib, error) {
	var failures error
	for _, name := range []string{"libcublas.so.13", "libcublas.so.12", "/usr/local/cuda/lib64/libcublas.so"} {
		lib, err := dl.Open(name, false)
		if err == nil {
			return lib, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
}

// invoke calls a function whose result is a status, with 0 for success.
//
//go:uintptrescapes
func invoke(lib *dl.Lib, name string, arguments ...uintptr) error {
	status, err := ccall.Call(lib, name, arguments...)
	if status != 0 {
		return fmt.Errorf("%s failed with status %d", name, status)
	}
	return err
}

// call runs a function in the device's context, which belongs to an OS thread.
//
//go:uintptrescapes
func (d *Device) call(lib *dl.Lib, name string, arguments ...uintptr) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := invoke(d.driver, "cuCtxSetCurrent", d.context); err != nil {
		return err
	}
	if err := invoke(lib, name, arguments...); err != nil {
		return err
	}
	return invoke(d.driver, "cuCtxSynchronize")
}

// Address is a place in device memory.
type Address uintptr

// Operands is where the device has its copies of a product's arrays.
type Operands struct{ A, B, C Address }

// Alloc allocates device memory.
func (d *Device) Alloc(bytes int) (Address, error) {
	var a Address
	err := d.call(d.driver, "cuMemAlloc_v2", uintptr(unsafe.Pointer(&a)), uintptr(bytes))
	return a, err
}

// Free releases what Alloc returned.
func (d *Device) Free(a Address) error { return d.call(d.driver, "cuMemFree_v2", uintptr(a)) }

// Pin page-locks a host array.
func (d *Device) Pin(v dense.View) error {
	return d.call(d.driver, "cuMemHostRegister_v2", uintptr(v.Ptr), uintptr(v.Bytes()), 0)
}

// Unpin undoes Pin.
func (d *Device) Unpin(v dense.View) error {
	return d.call(d.driver, "cuMemHostUnregister", uintptr(v.Ptr))
}

// Pinned reports whether a host array starts in page-locked memory. For any other
// host memory, the driver answers a question about a pointer with an error.
func (d *Device) Pinned(v dense.View) bool {
	const memoryType = 2 // CU_POINTER_ATTRIBUTE_MEMORY_TYPE
	var value uint32
	err := d.call(d.driver, "cuPointerGetAttribute", uintptr(unsafe.Pointer(&value)), memoryType, uintptr(v.Ptr))
	return err == nil
}

// Upload copies a host array to the device.
func (d *Device) Upload(to Address, from dense.View) error {
	return d.call(d.driver, "cuMemcpyHtoD_v2", uintptr(to), uintptr(from.Ptr), uintptr(from.Bytes()))
}

// Download fills a host array from the device.
func (d *Device) Download(to dense.View, from Address) error {
	return d.call(d.driver, "cuMemcpyDtoH_v2", uintptr(to.Ptr), uintptr(from), uintptr(to.Bytes()))
}

// Duplex uploads g's A and B on one stream while it downloads C on another.
func (d *Device) Duplex(g *dense.Gemm, at Operands) error {
	if err := d.ensureStream(&d.uploadStream); err != nil {
		return err
	}
	if err := d.ensureStream(&d.downloadStream); err != nil {
		return err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return errors.Join(
		invoke(d.driver, "cuCtxSetCurrent", d.context),
		invoke(d.driver, "cuMemcpyHtoDAsync_v2", uintptr(at.A), uintptr(g.A.Ptr), uintptr(g.A.Bytes()), d.uploadStream),
		invoke(d.driver, "cuMemcpyDtoHAsync_v2", uintptr(g.C.Ptr), uintptr(at.C), uintptr(g.C.Bytes()), d.downloadStream),
		invoke(d.driver, "cuMemcpyHtoDAsync_v2", uintptr(at.B), uintptr(g.B.Ptr), uintptr(g.B.Bytes()), d.uploadStream),
		invoke(d.driver, "cuCtxSynchronize"),
	)
}

// ensureStream makes a stream, unless it has been made.
func (d *Device) ensureStream(stream *uintptr) error {
	const nonBlocking = 1 // CU_STREAM_NON_BLOCKING
	if *stream != 0 {
		return nil
	}
	return d.call(d.driver, "cuStreamCreate", uintptr(unsafe.Pointer(stream)), nonBlocking)
}

// Gemm multiplies with cuBLAS the device copies of g's A, B and C.
func (d *Device) Gemm(g *dense.Gemm, at Operands) error {
	name := "cublas" + letters[g.C.Kind] + "gemm_v2"
	return d.gemm(name, d.handle, g, uintptr(at.A), uintptr(at.B), uintptr(at.C))
}

// XtGemm multiplies host arrays with cuBLASXt, in square blocks of the given size.
func (d *Device) XtGemm(g *dense.Gemm, block int) error {
	if d.xt == 0 {
		if err := d.openXt(); err != nil {
			return err
		}
	}
	if err := d.call(d.cublas, "cublasXtSetBlockDim", d.xt, uintptr(block)); err != nil {
		return err
	}
	name := "cublasXt" + letters[g.C.Kind] + "gemm"
	return d.gemm(name, d.xt, g, uintptr(g.A.Ptr), uintptr(g.B.Ptr), uintptr(g.C.Ptr))
}

// openXt makes a handle of cuBLASXt that uses the first GPU alone.
func (d *Device) openXt() error {
	if err := d.call(d.cublas, "cublasXtCreate", uintptr(unsafe.Pointer(&d.xt))); err != nil {
		return err
	}
	devices := [...]int32{0}
	return d.call(d.cublas, "cublasXtDeviceSelect", d.xt, uintptr(len(devices)), uintptr(unsafe.Pointer(&devices)))
}

// CloseXt releases the device memory that cuBLASXt holds.
func (d *Device) CloseXt() error {
	if d.xt == 0 {
		return nil
	}
	xt := d.xt
	d.xt = 0
	return d.call(d.cublas, "cublasXtDestroy", xt)
}

var (
	letters    = [...]string{dense.Float32: "S", dense.Float64: "D", dense.Complex64: "C", dense.Complex128: "Z"}
	operations = [...]uintptr{dense.NoTrans: 0, dense.Trans: 1, dense.ConjTrans: 2} // cublasOperation_t
)

//go:uintptrescapes
func (d *Device) gemm(name string, handle uintptr, g *dense.Gemm, a, b, c uintptr) error {
	m, n, k := g.Dims()
	return d.call(d.cublas, name, handle,
		operations[g.OpA], operations[g.OpB],
		uintptr(m), uintptr(n), uintptr(k),
		uintptr(ccall.Scalar(g.C.Kind, g.Alpha)),
		a, uintptr(g.A.Stride),
		b, uintptr(g.B.Stride),
		uintptr(ccall.Scalar(g.C.Kind, g.Beta)),
		c, uintptr(g.C.Stride))
}
