// Multiplies row-major matrices whose blocks of rows are dealt round the ranks.
//
//	mpicc block_cyclic.c $(pkg-config --cflags --libs gocosma_c) -o block_cyclic
//	mpirun -n 4 ./block_cyclic
#include <gocosma.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 300, BLOCK = 32 };

static void require(gocosma_status status) {
	if (status == GOCOSMA_SUCCESS) return;
	fprintf(stderr, "%s\n", gocosma_last_error());
	MPI_Abort(MPI_COMM_WORLD, 1);
}

// Returns the row of the matrix that is row i of a rank's array.
static int64_t global_row(int64_t i, int rank, int ranks) { return (i / BLOCK * ranks + rank) * BLOCK + i % BLOCK; }

int main(int argc, char **argv) {
	int rank, ranks;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	gocosma_context *context;
	require(gocosma_context_create(MPI_Comm_c2f(MPI_COMM_WORLD), &context));

	gocosma_block_cyclic layout = {.rows = N, .cols = N, .block_rows = BLOCK, .block_cols = N, .grid_rows = ranks, .grid_cols = 1};
	int64_t rows, cols;
	require(gocosma_local_size(&layout, rank, &rows, &cols));
	double *own_a = malloc(sizeof(double) * rows * cols);
	double *own_c = malloc(sizeof(double) * rows * cols);
	gocosma_array a_array = {.data = own_a, .rows = rows, .cols = cols, .stride = cols};
	gocosma_array c_array = {.data = own_c, .rows = rows, .cols = cols, .stride = cols};
	gocosma_matrix *a, *c;
	require(gocosma_matrix_create_block_cyclic(context, &layout, GOCOSMA_DOUBLE, GOCOSMA_ROW_MAJOR, GOCOSMA_HOST, &a_array, &a));
	require(gocosma_matrix_create_block_cyclic(context, &layout, GOCOSMA_DOUBLE, GOCOSMA_ROW_MAJOR, GOCOSMA_HOST, &c_array, &c));

	// A is upper triangular with ones, so element (i, j) of C = transpose(A) * A is min(i, j) + 1.
	for (int64_t i = 0; i < rows; i++)
		for (int64_t j = 0; j < cols; j++) own_a[i * cols + j] = global_row(i, rank, ranks) <= j;
	const gocosma_scalar one = {.real = 1}, zero = {.real = 0};
	require(gocosma_gemm(context, GOCOSMA_TRANSPOSE, GOCOSMA_NO_TRANSPOSE, &one, a, a, &zero, c));

	int wrong = 0;
	for (int64_t i = 0; i < rows; i++) {
		int64_t row = global_row(i, rank, ranks);
		for (int64_t j = 0; j < cols; j++) wrong += own_c[i * cols + j] != (row < j ? row : j) + 1;
	}
	MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	if (rank == 0) printf("gocosma %s: %d x %d product, %d wrong elements\n", gocosma_version(), N, N, wrong);

	require(gocosma_matrix_destroy(a));
	require(gocosma_matrix_destroy(c));
	require(gocosma_context_destroy(context));
	free(own_a);
	free(own_c);
	MPI_Finalize();
	return wrong > 0;
}
