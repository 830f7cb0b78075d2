// Capi is libcosma.so, the C interface that cosma.h declares. The directory shim
// holds libcosma_pxgemm.so, which replaces ScaLAPACK's p?gemm and calls it.
// "make lib" builds both.
package main

func main() {}
