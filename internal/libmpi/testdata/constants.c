// Exports the constants of a real mpi.h as real_NAME.
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

#define CONSTANTS(X) \
	X(MPI_COMM_WORLD) X(MPI_COMM_SELF) X(MPI_COMM_NULL) X(MPI_ERRORS_RETURN) \
	X(MPI_MAX) X(MPI_BYTE) X(MPI_FLOAT) X(MPI_DOUBLE) X(MPI_DATATYPE_NULL) \
	X(MPI_CXX_FLOAT_COMPLEX) X(MPI_CXX_DOUBLE_COMPLEX) X(MPI_C_FLOAT_COMPLEX) X(MPI_C_DOUBLE_COMPLEX) \
	X(MPI_STATUS_IGNORE) X(MPI_ANY_SOURCE) X(MPI_UNDEFINED) X(MPI_SUCCESS) \
	X(MPI_COMM_NULL_COPY_FN) X(MPI_COMM_NULL_DELETE_FN) \
	X(MPI_THREAD_SINGLE) X(MPI_THREAD_FUNNELED) X(MPI_THREAD_SERIALIZED) X(MPI_THREAD_MULTIPLE) \
	X(MPI_MAX_ERROR_STRING) X(MPI_MAX_LIBRARY_VERSION_STRING)

#define DECLARE(name) intptr_t real_##name;
#define SET(name) real_##name = (intptr_t)name;
CONSTANTS(DECLARE)
__attribute__((constructor)) static void set(void) { CONSTANTS(SET) }

intptr_t real_source_index = offsetof(MPI_Status, MPI_SOURCE) / sizeof(int);
intptr_t real_status_ints = sizeof(MPI_Status) / sizeof(int);

#ifdef MPIX_GPU_SUPPORT_CUDA
_Static_assert(MPIX_GPU_SUPPORT_CUDA == 0, "MPIX_GPU_SUPPORT_CUDA");
#endif
