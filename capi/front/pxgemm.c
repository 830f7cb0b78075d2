// The symbols of libcosma_pxgemm.so.
#include "shim.h"

DEFINE_ALL(gemm, GEMM, 19);
