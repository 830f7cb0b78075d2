// The vote calls MPI itself. BLACS has a reduction too, but all its operations
// share one buffer, so that two threads with a grid each would mix their votes.
#define _GNU_SOURCE
#include "vote.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

// Handles are addresses in Open MPI and ints in MPICH, and travel alike.
static int (*allreduce)(const int *own, int *all, int count, uintptr_t type, uintptr_t op, uintptr_t comm);
static uintptr_t mpi_int, mpi_min;

static void bind_mpi(void) {
	if (dlsym(RTLD_DEFAULT, "ompi_mpi_int")) {
		mpi_int = (uintptr_t)dlsym(RTLD_DEFAULT, "ompi_mpi_int");
		mpi_min = (uintptr_t)dlsym(RTLD_DEFAULT, "ompi_mpi_op_min");
	} else if (dlsym(RTLD_DEFAULT, "MPIR_Dup_fn")) {
		mpi_int = 0x4c000405;
		mpi_min = 0x58000002;
	} else {
		return;
	}
	allreduce = dlsym(RTLD_DEFAULT, "MPI_Allreduce");
}

int first_objector(uintptr_t comm, int ranks, int own) {
	static pthread_once_t bound = PTHREAD_ONCE_INIT;
	if (ranks == 1) return own;
	pthread_once(&bound, bind_mpi);
	if (!allreduce) return 0; // the engine knows no other ABI either, so every rank objects
	int first = 0;
	allreduce(&own, &first, 1, mpi_int, mpi_min, comm);
	return first;
}
