// Package capi holds the C libraries, which "make lib" builds, and their tests.
//
// The directory front is plain C: libgocosma_c.so and libcosma.so, which gocosma.h
// and cosma.h declare, and the drop-ins libgocosma_pblas.so and libcosma_pxgemm.so,
// which replace ScaLAPACK's level-3 PBLAS and its p?gemm alone. At the first call that
// they keep, they load libgocosma.so, which is the directory engine, with the Go runtime.
package capi
