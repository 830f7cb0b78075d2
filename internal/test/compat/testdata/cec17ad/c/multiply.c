// Multiplies matrices of which each rank holds a slab of columns.
//
//	mpicc multiply.c $(pkg-config --cflags --libs cosma) -o multiply
//	mpirun -n 4 ./multiply
#include <cosma.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 100 }; // of a slab

int main(int argc, char **argv) {
	int rank, ranks;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);

	// One row of blocks, and block j belongs to rank j.
	int n = WIDTH * ranks, rowsplit[] = {0, n}, colsplit[ranks + 1], owners[ranks];
	for (int j = 0; j <= ranks; j++) colsplit[j] = j * WIDTH;
	for (int j = 0; j < ranks; j++) owners[j] = j;

	double *a = malloc(sizeof(double) * n * WIDTH), *c = malloc(sizeof(double) * n * WIDTH);
	cosma_block a_block = {.data = a, .ld = n, .row = 0, .col = rank};
	cosma_block c_block = {.data = c, .ld = n, .row = 0, .col = rank};
	cosma_layout a_layout = {1, ranks, rowsplit, colsplit, owners, 1, &a_block};
	cosma_layout c_layout = {1, ranks, rowsplit, colsplit, owners, 1, &c_block};

	// A is upper triangular with ones, so element (i, j) of C = transpose(A) * A is min(i, j) + 1.
	for (int j = 0; j < WIDTH; j++)
		for (int i = 0; i < n; i++) a[i + j * n] = i <= colsplit[rank] + j;
	const double one = 1, zero = 0;
	dmultiply_using_layout(MPI_COMM_WORLD, "T", "N", &one, &a_layout, &a_layout, &zero, &c_layout);

	int wrong = 0;
	for (int j = 0, column = colsplit[rank]; j < WIDTH; j++, column++)
		for (int i = 0; i < n; i++) wrong += c[i + j * n] != (i < column ? i : column) + 1;
	MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	if (rank == 0) printf("%d x %d product, %d wrong elements\n", n, n, wrong);

	free(a);
	free(c);
	MPI_Finalize();
	return wrong > 0;
}
