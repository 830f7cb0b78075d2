// Package capi holds the C libraries, which "make lib" builds, and their tests.
//
// The directory front is plain C: libcosma.so, which cosma.h declares, and
// libcosma_pxgemm.so, which replaces ScaLAPACK's p?gemm. At their first product
// they load libgocosma.so, which is the directory engine, with the Go runtime.
package capi
