// A stand-in for a static ScaLAPACK, which Debian does not package. Each MEMBER
// is one object of the archive, and the program itself refers only to the first.
#include <mpi.h>
#include <stdlib.h>

typedef struct { int live, rows, cols; MPI_Comm comm; } grid;
extern grid grids[16];

#if MEMBER == 1
grid grids[16];

void Cblacs_get(int context, int what, int *value) { *value = what == 10 ? context : 0; }

void Cblacs_gridmap(int *context, int *map, int ld, int rows, int cols) {
	int rank, place = -1;
	MPI_Comm comm;
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int i = 0; i < rows * cols; i++)
		if (map[i / cols + i % cols * ld] == rank) place = i;
	MPI_Comm_split(MPI_COMM_WORLD, place < 0 ? MPI_UNDEFINED : 0, place, &comm);
	*context = -1;
	if (place < 0) return;
	while (grids[++*context].live) {}
	grids[*context] = (grid){1, rows, cols, comm};
}

void Cblacs_gridinfo(int context, int *rows, int *cols, int *row, int *col) {
	int place;
	*rows = *cols = *row = *col = -1;
	if (context < 0) return;
	MPI_Comm_rank(grids[context].comm, &place);
	*rows = grids[context].rows, *cols = grids[context].cols, *row = place / *cols, *col = place % *cols;
}

void Cblacs_gridexit(int context) {
	MPI_Comm_free(&grids[context].comm);
	grids[context].live = 0;
}

void Cblacs_exit(int keep_mpi) { MPI_Finalize(); }

#elif MEMBER == 2
MPI_Comm Cblacs2sys_handle(int context) { return grids[context].comm; }

#elif MEMBER == 3
void Cblacs_abort(int context, int status) { MPI_Abort(MPI_COMM_WORLD, status); }
#endif
