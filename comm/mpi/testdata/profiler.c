// A PMPI profiler that counts sends.
#include <mpi.h>
#include <stdio.h>

static int sends;

int MPI_Isend(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
	sends++;
	return PMPI_Isend(data, count, type, peer, tag, comm, request);
}

int MPI_Finalize(void) {
	printf("the profiler saw %d sends\n", sends);
	fflush(stdout);
	return PMPI_Finalize();
}
