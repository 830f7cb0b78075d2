// The symbols of libgocosma_pblas.so.
#include "shim.h"

DEFINE_ALL(gemm, GEMM, 19);
DEFINE_ALL(symm, SYMM, 18);
DEFINE_COMPLEX(hemm, HEMM, 18);
DEFINE_ALL(syrk, SYRK, 14);
DEFINE_COMPLEX(herk, HERK, 14);
DEFINE_ALL(syr2k, SYR2K, 18);
DEFINE_COMPLEX(her2k, HER2K, 18);
DEFINE_ALL(trmm, TRMM, 15);
DEFINE_ALL(trsm, TRSM, 15);
DEFINE_ALL(geadd, GEADD, 13);
DEFINE_ALL(tradd, TRADD, 14);
DEFINE_REAL(tran, TRAN, 12);
DEFINE_COMPLEX(tranu, TRANU, 12);
DEFINE_COMPLEX(tranc, TRANC, 12);
DEFINE_ALL(gemr2d, GEMR2D, 11);

// The names under which a program that was built for the C++ COSMA calls p?gemm.
DEFINE(cosma_psgemm, COSMA_PSGEMM, GEMM, COSMA_FLOAT, 19);
DEFINE(cosma_pdgemm, COSMA_PDGEMM, GEMM, COSMA_DOUBLE, 19);
DEFINE(cosma_pcgemm, COSMA_PCGEMM, GEMM, COSMA_ZFLOAT, 19);
DEFINE(cosma_pzgemm, COSMA_PZGEMM, GEMM, COSMA_ZDOUBLE, 19);
