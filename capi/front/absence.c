#define _GNU_SOURCE
#include "absence.h"

#include <dlfcn.h>
#include <link.h>
#include <stddef.h>

// Handles are addresses in Open MPI and ints in MPICH, and travel alike.
typedef uintptr_t handle;

// What mpi.h would say. The communicator is 0 if the Fortran handle cannot be one.
typedef struct {
	handle comm, world, self, errors_return, double_type, max;
} mpi_handles;

// Looks in the global scope, and then in the libraries that an interpreter has loaded privately.
static void *symbol(const char *name) {
	void *found = dlsym(RTLD_DEFAULT, name);
	for (const struct link_map *lib = _r_debug.r_map; lib && !found; lib = lib->l_next) {
		void *library = dlopen(lib->l_name, RTLD_LAZY | RTLD_NOLOAD);
		if (!library) continue;
		found = dlsym(library, name);
		dlclose(library);
	}
	return found;
}

// The 64-bit calling conventions pass an int as they pass an address, and a function
// ignores the arguments beyond its own. So one type serves all of MPI's.
typedef handle mpi_function(handle, handle, handle, handle, handle, handle, handle);

static handle invoke(const char *name, const handle a[static 7]) {
	mpi_function *function = (mpi_function *)symbol(name);
	return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
}

#define CALL(function, ...) invoke(#function, (handle[7]){__VA_ARGS__})

static int is_running(void) {
	if (!symbol("PMPI_Iallreduce")) return 0;
	int started = 0;
	int over = 0;
	CALL(PMPI_Initialized, (handle)&started);
	CALL(PMPI_Finalized, (handle)&over);
	return started && !over;
}

static mpi_handles of_open_mpi(uint32_t fortran_comm) {
	return (mpi_handles){
		.comm = CALL(MPI_Comm_f2c, fortran_comm),
		.world = (handle)symbol("ompi_mpi_comm_world"),
		.self = (handle)symbol("ompi_mpi_comm_self"),
		.errors_return = (handle)symbol("ompi_mpi_errors_return"),
		.double_type = (handle)symbol("ompi_mpi_double"),
		.max = (handle)symbol("ompi_mpi_op_max"),
	};
}

static mpi_handles of_mpich(uint32_t fortran_comm) {
	enum { KIND_BITS = 0x3c000000, COMM_KIND = 0x04000000, COMM_NULL = 0x04000000 };
	int is_comm = (fortran_comm & KIND_BITS) == COMM_KIND && fortran_comm != COMM_NULL;
	return (mpi_handles){
		.comm = is_comm ? fortran_comm : 0,
		.world = 0x44000000,
		.self = 0x44000001,
		.errors_return = 0x54000001,
		.double_type = 0x4c00080b,
		.max = 0x58000001,
	};
}

// Gives a communicator the handler that returns errors, and returns the one that it had.
static handle suspend_aborts(const mpi_handles *mpi, handle comm) {
	handle hosts = 0;
	CALL(MPI_Comm_get_errhandler, comm, (handle)&hosts);
	CALL(MPI_Comm_set_errhandler, comm, mpi->errors_return);
	return hosts;
}

static void resume_aborts(handle comm, handle hosts) {
	CALL(MPI_Comm_set_errhandler, comm, hosts);
	CALL(MPI_Errhandler_free, (handle)&hosts);
}

// Some versions of MPI report an invalid handle to MPI_COMM_WORLD's handler, and others to MPI_COMM_SELF's.
static int is_intracommunicator(const mpi_handles *mpi) {
	handle of_world = suspend_aborts(mpi, mpi->world);
	handle of_self = suspend_aborts(mpi, mpi->self);
	int is_inter = 0;
	int error = CALL(MPI_Comm_test_inter, mpi->comm, (handle)&is_inter);
	resume_aborts(mpi->world, of_world);
	resume_aborts(mpi->self, of_self);
	return !error && !is_inter;
}

void announce_absence(int64_t fortran_comm) {
	if (fortran_comm < INT32_MIN || fortran_comm > UINT32_MAX || !is_running()) return;
	mpi_handles mpi = {.comm = 0};
	if (symbol("ompi_mpi_comm_world")) mpi = of_open_mpi(fortran_comm);
	else if (symbol("MPIR_Dup_fn")) mpi = of_mpich(fortran_comm);
	if (!mpi.comm || !is_intracommunicator(&mpi)) return;

	int rank, ranks;
	CALL(MPI_Comm_rank, mpi.comm, (handle)&rank);
	CALL(MPI_Comm_size, mpi.comm, (handle)&ranks);
	double vote = ranks - rank;
	double highest;
	handle request = 0;
	int64_t status[8]; // larger than any MPI_Status
	// A blocking reduction would not match the engine's.
	CALL(MPI_Iallreduce, (handle)&vote, (handle)&highest, 1, mpi.double_type, mpi.max, mpi.comm, (handle)&request);
	CALL(MPI_Wait, (handle)&request, (handle)status);
}
