// Routines that must not be called: each says its name and ends the process.
// Preloaded behind a drop-in, they stand for ScaLAPACK's. With BLAS defined they
// are for COSMA_BLAS_LIB, and stand for all arithmetic on the CPU.
#include <stdio.h>
#include <stdlib.h>

#define WIRE(name) \
	void name##_(void) { \
		fprintf(stderr, "tripped on " #name "\n"); \
		exit(1); \
	}

#ifdef BLAS

#define ALL(name) WIRE(s##name) WIRE(d##name) WIRE(c##name) WIRE(z##name)
ALL(gemm) ALL(trmm) ALL(trsm)

#else

#define REAL(name) WIRE(ps##name) WIRE(pd##name)
#define COMPLEX(name) WIRE(pc##name) WIRE(pz##name)
#define ALL(name) REAL(name) COMPLEX(name)
ALL(gemm) ALL(symm) ALL(syrk) ALL(syr2k) ALL(trmm) ALL(trsm) ALL(geadd) ALL(tradd) ALL(gemr2d)
COMPLEX(hemm) COMPLEX(herk) COMPLEX(her2k) COMPLEX(tranu) COMPLEX(tranc)
REAL(tran)

#endif
