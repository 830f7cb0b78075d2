// The votes call MPI itself. BLACS has a reduction too, but all its operations
// share one buffer, so that two threads with a grid each would mix their votes.
#define _GNU_SOURCE
#include "mpi_calls.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// Handles are addresses in Open MPI and ints in MPICH, and travel alike.
typedef uintptr_t handle;

typedef int copy_function(handle comm, int key, void *state, void *value, void *copy, int *is_copied);
typedef int delete_function(handle comm, int key, void *value, void *state);

static struct {
	handle world, int_type, double_type, min, max;
	int (*allreduce)(const void *own, void *all, int count, handle type, handle op, handle comm);
	int (*comm_rank)(handle comm, int *rank);
	int (*create_keyval)(copy_function *, delete_function *, int *key, void *state);
	int (*get_attr)(handle comm, int key, void *value, int *found);
	int (*set_attr)(handle comm, int key, void *value);
} mpi;

static void *symbol(const char *name) { return dlsym(RTLD_DEFAULT, name); }

static void bind_mpi(void) {
	if (symbol("ompi_mpi_int")) {
		mpi.world = (handle)symbol("ompi_mpi_comm_world");
		mpi.int_type = (handle)symbol("ompi_mpi_int");
		mpi.double_type = (handle)symbol("ompi_mpi_double");
		mpi.min = (handle)symbol("ompi_mpi_op_min");
		mpi.max = (handle)symbol("ompi_mpi_op_max");
	} else if (symbol("MPIR_Dup_fn")) {
		mpi.world = 0x44000000;
		mpi.int_type = 0x4c000405;
		mpi.double_type = 0x4c00080b;
		mpi.min = 0x58000002;
		mpi.max = 0x58000001;
	} else {
		return;
	}
	mpi.allreduce = symbol("MPI_Allreduce");
	mpi.comm_rank = symbol("MPI_Comm_rank");
	mpi.create_keyval = symbol("MPI_Comm_create_keyval");
	mpi.get_attr = symbol("MPI_Comm_get_attr");
	mpi.set_attr = symbol("MPI_Comm_set_attr");
}

int knows_mpi(void) {
	static pthread_once_t bound = PTHREAD_ONCE_INIT;
	pthread_once(&bound, bind_mpi);
	return mpi.allreduce && mpi.comm_rank && mpi.create_keyval && mpi.get_attr && mpi.set_attr;
}

int first_objector(uintptr_t comm, int ranks, int own) {
	if (ranks == 1) return own;
	int first = 0;
	if (knows_mpi()) mpi.allreduce(&own, &first, 1, mpi.int_type, mpi.min, comm);
	return first;
}

void agree_on_ints(uintptr_t comm, int ranks, const int *own, int *greatest, int count) {
	if (ranks == 1) memcpy(greatest, own, count * sizeof *own);
	else mpi.allreduce(own, greatest, count, mpi.int_type, mpi.max, comm);
}

void agree_on_doubles(uintptr_t comm, int ranks, const double *own, double *greatest, int count) {
	if (ranks == 1) memcpy(greatest, own, count * sizeof *own);
	else mpi.allreduce(own, greatest, count, mpi.double_type, mpi.max, comm);
}

#define UNUSED __attribute__((unused))

static int never_copy(UNUSED handle comm, UNUSED int key, UNUSED void *state, UNUSED void *value, UNUSED void *copy, int *is_copied) {
	*is_copied = 0;
	return 0;
}

static int free_memory(UNUSED handle comm, UNUSED int key, void *value, UNUSED void *state) {
	free(value);
	return 0;
}

static int memory_key;

static void create_key(void) { mpi.create_keyval(never_copy, free_memory, &memory_key, NULL); }

void *memory_of(uintptr_t comm, unsigned bytes) {
	static pthread_once_t created = PTHREAD_ONCE_INIT;
	pthread_once(&created, create_key);
	void *memory;
	int found = 0;
	mpi.get_attr(comm, memory_key, &memory, &found);
	if (found) return memory;
	memory = calloc(1, bytes);
	if (memory) mpi.set_attr(comm, memory_key, memory);
	return memory;
}

int rank_in_world(void) {
	int rank;
	mpi.comm_rank(mpi.world, &rank);
	return rank;
}
