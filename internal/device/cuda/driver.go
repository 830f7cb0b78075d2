package cuda

// #include "calls.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/mem"
)

// Devices implements device.Driver.
func (Driver) Devices() ([]device.Info, error) {
	cu, err := libcuda()
	if err != nil {
		return nil, err
	}
	count, err := cu.get(noContext, "cuDeviceGetCount")
	infos := make([]device.Info, count)
	for i := 0; i < len(infos) && err == nil; i++ {
		_, infos[i], err = describe(cu, i)
	}
	return infos, err
}

// Current implements device.Driver.
func (Driver) Current() (ordinal int, ok bool) {
	cu, err := libcuda()
	if err != nil {
		return 0, false
	}
	context, err := cu.get(noContext, "cuCtxGetCurrent")
	if err != nil || context == 0 {
		return 0, false
	}
	id, err := cu.get(noContext, "cuCtxGetDevice")
	for ordinal = 0; err == nil; ordinal++ {
		var other word
		other, err = cu.get(noContext, "cuDeviceGet", word(ordinal))
		if err == nil && other == id {
			return ordinal, true
		}
	}
	return 0, false
}

// Attributes of a device.
const (
	clockKHz        = 13
	multiprocessors = 16
	memoryKHz       = 36
	memoryBits      = 37
	majorVersion    = 75
	minorVersion    = 76
	singlePerDouble = 87
)

// int8PerCycle is the operations of a multiprocessor's INT8 tensor cores, by compute capability.
var int8PerCycle = map[int]float64{75: 2048, 80: 4096, 86: 2048, 87: 2048, 89: 2048, 90: 8192, 100: 16384, 120: 2048, 121: 2048}

// pcie3 is the rate of 16 lanes of PCIe 3. Each generation doubles it.
const pcie3 = 13.5e9

// describe derives a device's rates from its attributes. Timing a GEMM would
// need a context, and would make tiles, and so rounding, vary between runs.
func describe(cu *library, ordinal int) (word, device.Info, error) {
	id, err := cu.get(noContext, "cuDeviceGet", word(ordinal))
	attribute := func(which word) float64 {
		value, failure := cu.get(noContext, "cuDeviceGetAttribute", which, id)
		err = cmp.Or(err, failure)
		return float64(value)
	}
	name := make([]byte, 128)
	uuid := make([]byte, 16)
	err = cmp.Or(err, cu.fill(noContext, "cuDeviceGetName", name, word(len(name)), id), cu.fill(noContext, "cuDeviceGetUuid_v2", uuid, id))
	info := device.Info{UUID: fmt.Sprintf("%x", uuid), Cores: int(attribute(multiprocessors)), Bus: 2 * pcie3}
	info.Name, _, _ = strings.Cut(string(name), "\x00")
	busID := make([]byte, 32)
	if cu.fill(noContext, "cuDeviceGetPCIBusId", busID, word(len(busID)), id) == nil { // without one, it counts as near every CPU
		info.BusID, _, _ = strings.Cut(string(busID), "\x00")
	}

	const sustained = 0.82                                             // of the peak, in a long GEMM
	capability := 10*attribute(majorVersion) + attribute(minorVersion) // 90 is an H100
	lanes := 128.0                                                     // of a multiprocessor, each of which does a multiply-add in a cycle
	if capability <= 80 {
		lanes = 64
	}
	info.Single = sustained * 2 * lanes * float64(info.Cores) * attribute(clockKHz) * 1e3
	info.PlainDouble = info.Single / max(1, attribute(singlePerDouble))
	info.Double = info.PlainDouble
	if capability == 80 || capability == 90 {
		info.Double *= 2 // on tensor cores
	}
	const sustainedInt8 = 0.65 // as on an H100, whose power limit slows it
	info.Int8 = sustainedInt8 * int8PerCycle[int(capability)] * float64(info.Cores) * attribute(clockKHz) * 1e3
	const sustainedMemory = 0.75
	info.Memory = sustainedMemory * 2 * attribute(memoryKHz) * 1e3 * attribute(memoryBits) / 8 // two transfers in a cycle
	return id, info, err
}

// Open implements device.Driver.
func (Driver) Open(ordinal int) (device.Device, error) {
	d := &gpuDevice{ordinal: ordinal, made: map[resource]word{}}
	var err error
	d.cu, err = libcuda()
	if err != nil {
		return nil, err
	}
	d.id, d.info, err = describe(d.cu, ordinal)
	if err != nil {
		return nil, err
	}
	context, err := d.cu.get(noContext, "cuDevicePrimaryCtxRetain", d.id)
	if err != nil {
		return nil, err
	}
	d.in = C.scope{
		context: context,
		push:    d.cu.functions["cuCtxPushCurrent_v2"],
		pop:     d.cu.functions["cuCtxPopCurrent_v2"],
	}
	d.info.Notes = precisionNotes()
	if err := d.chooseCublas(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	version := func(part word) word { return d.blas.raw(noContext, "cublasGetProperty", outputSecond, part).value }
	d.info.Name += fmt.Sprintf(", cuBLAS %d.%d", version(0), version(1))
	if err := d.measureBus(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// measureBus times an upload, and rounds the rate to a generation of PCIe:
// mostly up, since other traffic can only make it seem slower.
func (d *gpuDevice) measureBus() (err error) {
	const bytes = 32 << 20
	host, err := mem.Private(bytes)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, host.Free()) }()
	src := dense.View{Ptr: host.Ptr(), Rows: bytes, Cols: 1}
	dst := src
	dst.Ptr, err = d.Alloc(bytes)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Free(dst.Ptr)) }()
	if d.Pin(src.Ptr, bytes) != nil {
		return nil // the nominal rate stands
	}
	best := time.Hour
	for range 5 {
		start := time.Now()
		err = cmp.Or(err, d.Copy(device.Uploads, dst, src), d.Sync(device.Uploads))
		best = min(best, time.Since(start))
	}
	generationsPast3 := math.Log2(bytes / best.Seconds() / pcie3)
	d.info.Bus = pcie3 * math.Exp2(math.Ceil(generationsPast3-0.2))
	return errors.Join(err, d.Unpin(src.Ptr))
}
