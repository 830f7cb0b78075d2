// Package cuda binds the CUDA driver, cuBLAS and NCCL, which it opens at run
// time. It works in each device's primary context, as the CUDA runtime does, so
// a program's own device pointers are valid here.
package cuda

// Driver is the device.Driver of real hardware.
type Driver struct{}
