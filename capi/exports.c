// The functions of cosma.h, as calls of the Go functions that serve all four types.
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>

#include "_cgo_export.h"

static void pgemm(cosma_kind kind, PGEMM_PARAMETERS(void)) {
	if (!Cblacs_gridinfo || !Cblacs_get || !Cblacs2sys_handle || !Cblacs_abort) {
		fprintf(stderr, "cosma: %s: the program has no BLACS: link ScaLAPACK after the flags of `pkg-config --libs cosma`\n", pgemm_name(kind));
		exit(1);
	}
	double start = pgemm_start();
	pgemm_call call = pgemm_describe(kind, PGEMM_ARGUMENTS);
	if (!pgemm_is_legal(&call)) return;
	pgemm_run(cosma_internal_pgemm, &call, MUST_COMPUTE);
	pgemm_log(&call, "engine", start);
}

void cosma_psgemm(PGEMM_PARAMETERS(float)) { pgemm(COSMA_FLOAT, PGEMM_ARGUMENTS); }
void cosma_pdgemm(PGEMM_PARAMETERS(double)) { pgemm(COSMA_DOUBLE, PGEMM_ARGUMENTS); }
void cosma_pcgemm(PGEMM_PARAMETERS(float)) { pgemm(COSMA_ZFLOAT, PGEMM_ARGUMENTS); }
void cosma_pzgemm(PGEMM_PARAMETERS(double)) { pgemm(COSMA_ZDOUBLE, PGEMM_ARGUMENTS); }

SPELLINGS_OF(cosma_psgemm) cosma_psgemm_, COSMA_PSGEMM, COSMA_PSGEMM_;
SPELLINGS_OF(cosma_pdgemm) cosma_pdgemm_, COSMA_PDGEMM, COSMA_PDGEMM_;
SPELLINGS_OF(cosma_pcgemm) cosma_pcgemm_, COSMA_PCGEMM, COSMA_PCGEMM_;
SPELLINGS_OF(cosma_pzgemm) cosma_pzgemm_, COSMA_PZGEMM, COSMA_PZGEMM_;

#define LAYOUT_PARAMETERS(T) \
	MPI_Comm comm, const char *transa, const char *transb, \
	const T *alpha, const cosma_layout *a, const cosma_layout *b, const T *beta, const cosma_layout *c
#define LAYOUT_ARGUMENTS comm, transa, transb, alpha, a, b, beta, c

static void multiply(cosma_kind kind, LAYOUT_PARAMETERS(void)) {
	fenv_t host;
	feholdexcept(&host);
	cosma_internal_multiply(&(layout_call){kind, comm, *transa, *transb, alpha, beta, a, b, c});
	fesetenv(&host);
}

void smultiply_using_layout(LAYOUT_PARAMETERS(float)) { multiply(COSMA_FLOAT, LAYOUT_ARGUMENTS); }
void dmultiply_using_layout(LAYOUT_PARAMETERS(double)) { multiply(COSMA_DOUBLE, LAYOUT_ARGUMENTS); }
void cmultiply_using_layout(LAYOUT_PARAMETERS(float)) { multiply(COSMA_ZFLOAT, LAYOUT_ARGUMENTS); }
void zmultiply_using_layout(LAYOUT_PARAMETERS(double)) { multiply(COSMA_ZDOUBLE, LAYOUT_ARGUMENTS); }

void cosma_release_memory(void) { cosma_internal_release(); }

SPELLINGS_OF(cosma_release_memory) cosma_release_memory_;
