package cuda

// #include "calls.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/dl"
)

// cublasVersions holds the version of CUDA that each cuBLAS needs of the driver.
var cublasVersions = map[string]int{"libcublas.so.13": 13, "libcublas.so.12": 12, "libcublas.so.11": 11}

const cublasCure = "put the lib64 of a CUDA toolkit that suits the driver and the card on LD_LIBRARY_PATH, or set CUDA_HOME"

// chooseCublas takes the first cuBLAS that multiplies on this device. A new one
// may load all the same where the driver or the card is too old for it.
func (d *gpuDevice) chooseCublas() error {
	driver, err := d.cu.get(noContext, "cuDriverGetVersion") // 12040 is 12.4
	if err != nil {
		return err
	}
	var refused []string
	var missing error
	tried := map[string]bool{}
	for _, c := range candidates("libcublas.so.13", "libcublas.so.12", "libcublas.so.11") {
		lib, err := dl.Open(c.name, false)
		if err != nil {
			missing = cmp.Or(missing, err)
			continue
		}
		if tried[lib.Path()] {
			continue
		}
		tried[lib.Path()] = true
		if cublasVersions[c.soname] > int(driver/1000) {
			err = fmt.Errorf("the driver is for CUDA %d.%d", driver/1000, driver%1000/10)
		} else {
			err = d.tryCublas(lib)
		}
		switch {
		case errors.Is(err, device.ErrOutOfMemory):
			return err
		case err != nil:
			refused = append(refused, fmt.Sprintf("%s does not work here: %v", lib.Path(), err))
		case refused != nil:
			d.info.Notes = append(d.info.Notes, fmt.Sprintf("%s; %s is used instead; to be rid of this note, %s",
				strings.Join(refused, "; "), lib.Path(), cublasCure))
			return nil
		default:
			return nil
		}
	}
	if refused != nil {
		missing = errors.New(strings.Join(refused, "; "))
	}
	return fmt.Errorf("%w; %s", missing, cublasCure)
}

// tryCublas makes a library the device's, if it can compute a small product.
func (d *gpuDevice) tryCublas(lib *dl.Lib) (err error) {
	d.blas, err = bind(lib, explainCublas,
		"cublasCreate_v2", "cublasDestroy_v2", "cublasSetStream_v2", "cublasSetMathMode", "cublasGetProperty",
		"cublasSgemm_v2", "cublasDgemm_v2", "cublasCgemm_v2", "cublasZgemm_v2",
		"cublasStrmm_v2", "cublasDtrmm_v2", "cublasCtrmm_v2", "cublasZtrmm_v2",
		"cublasStrsm_v2", "cublasDtrsm_v2", "cublasCtrsm_v2", "cublasZtrsm_v2",
		"cublasSgeam", "cublasDgeam", "cublasCgeam", "cublasZgeam", "cublasGemmStridedBatchedEx")
	if err != nil {
		return err
	}
	const side = 32
	both := dense.View{Rows: side, Cols: 2 * side, Stride: side, Kind: dense.Float64, OnDevice: true}
	both.Ptr, err = d.Alloc(both.Bytes())
	if err != nil {
		return err
	}
	input := both.Sub(0, 0, side, side)
	output := both.Sub(0, side, side, side)
	err = d.Gemm(device.FirstCompute, dense.Gemm{Alpha: 1, A: input, B: input, C: output})
	err = cmp.Or(err, d.Sync(device.FirstCompute), d.Free(both.Ptr))
	if err != nil {
		_ = d.destroy(handles) // the first error says more
	}
	return err
}

func explainCublas(_ *library, status int) error {
	const (
		allocFailed  = 3
		archMismatch = 8
	)
	switch status {
	case allocFailed:
		return device.ErrOutOfMemory
	case archMismatch:
		return errors.New("it has no code for this card")
	}
	return fmt.Errorf("cuBLAS status %d", status)
}

// precisionVariables make cuBLAS compute in a narrower type, or emulate the
// requested one, in its default mode.
var precisionVariables = []string{"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION", "CUBLAS_EMULATE_DOUBLE_PRECISION"}

// precisionNotes has a line for each of those that is on.
func precisionNotes() (notes []string) {
	for _, name := range precisionVariables {
		value := os.Getenv(name)
		number, err := strconv.Atoi(value)
		if value != "" && (err != nil || number != 0) {
			notes = append(notes, fmt.Sprintf("%s=%s would change the GPU's arithmetic, so cuBLAS runs in its pedantic mode, which can be slower: unset it", name, value))
		}
	}
	return notes
}

// mathMode returns a mode of cuBLAS in which a product has its type's own precision.
func mathMode() word {
	const (
		defaultMath  = 0
		pedanticMath = 2
	)
	if precisionNotes() != nil {
		return pedanticMath
	}
	return defaultMath
}
