/* The C interface of libgocosma_c.so: products and redistributions of matrices that
 * are spread over the ranks of an MPI communicator.
 *
 * It needs no mpi.h. Sizes are 64 bits wide, enumerations are ints, and structures
 * are passed by address and read only during the call. Indices and ranks count from 0.
 * No two enumerations share a value, and only GOCOSMA_SUCCESS is 0. So an argument
 * that was left zero, or put in another's place, is an error.
 *
 * A collective function is called by all ranks of the context, in the same order and
 * with the same arguments but for their own arrays. A mistake on one rank fails it on
 * all, with the same status. The exception is a rank that cannot tell whom to
 * inform, because it passes no valid communicator, context or matrix at all. It
 * fails alone, and the others wait for it, or until COSMA_TIMEOUT.
 *
 * Threads may call at the same time, each with a context of its own, if MPI's thread
 * level allows it.
 */
#ifndef GOCOSMA_H
#define GOCOSMA_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add statuses. Any but GOCOSMA_SUCCESS is a failure. */
typedef enum gocosma_status {
	GOCOSMA_SUCCESS = 0,
	/* After these two, no matrix has changed and the context is usable. */
	GOCOSMA_BAD_ARGUMENT = 1, /* also ranks that disagree */
	GOCOSMA_OUT_OF_MEMORY = 2,
	/* Nothing was done, because MPI is not running, the engine cannot be loaded, a
	 * COSMA_* variable cannot be obeyed, or the process is the child of a fork. */
	GOCOSMA_UNAVAILABLE = 3,
	/* After these two, the result's elements are undefined. */
	GOCOSMA_FAILED = 4, /* BLAS or CUDA failed during the work */
	GOCOSMA_BROKEN = 5  /* a time-out or an MPI error: the context can only be destroyed */
} gocosma_status;

typedef enum gocosma_type {
	GOCOSMA_FLOAT = 11,
	GOCOSMA_DOUBLE = 12,
	GOCOSMA_COMPLEX_FLOAT = 13, /* two floats, the real part first */
	GOCOSMA_COMPLEX_DOUBLE = 14
} gocosma_type;

typedef enum gocosma_order {
	GOCOSMA_ROW_MAJOR = 21,   /* element (i, j) is data[i * stride + j], as in C and by default in NumPy */
	GOCOSMA_COLUMN_MAJOR = 22 /* element (i, j) is data[i + j * stride], as in Fortran, Julia and ScaLAPACK */
} gocosma_order;

typedef enum gocosma_memory {
	GOCOSMA_HOST = 31,
	/* The memory of the rank's GPU, as from cudaMalloc. To choose that GPU, make it
	 * current before the context is created. The program's own work on the arrays must
	 * be complete before a call, and ours is when it returns. */
	GOCOSMA_DEVICE = 32
} gocosma_memory;

typedef enum gocosma_op {
	GOCOSMA_NO_TRANSPOSE = 41,
	GOCOSMA_TRANSPOSE = 42,
	GOCOSMA_CONJUGATE_TRANSPOSE = 43
} gocosma_op;

/* Handles. One that has been destroyed is recognised, and is an error to use. */
typedef struct gocosma_context gocosma_context;
typedef struct gocosma_matrix gocosma_matrix;

/* A factor, for matrices of any type. It is rounded to theirs, and imag must be 0 for real ones. */
typedef struct gocosma_scalar {
	double real, imag;
} gocosma_scalar;

/* An array of the calling rank's. If it has no elements, data and stride are ignored. */
typedef struct gocosma_array {
	void *data;
	int64_t rows, cols; /* which must be what the layout gives it */
	int64_t stride;     /* elements from the start of one row to the next, or column if column-major */
} gocosma_array;

/* ScaLAPACK's layout: blocks are dealt round a grid of ranks, and each rank keeps
 * its blocks side by side in one array. Ranks outside the grid hold nothing. */
typedef struct gocosma_block_cyclic {
	int64_t rows, cols;
	int64_t block_rows, block_cols;
	int64_t grid_rows, grid_cols;
	/* The grid position of the first block. -1 gives every row, or every column, of
	 * the grid a copy of that whole dimension. */
	int64_t source_row, source_col;
	/* The rank at grid position (r, c) is ranks[r * grid_cols + c]. With NULL, it is that index. */
	const int64_t *ranks;
} gocosma_block_cyclic;

/* A matrix that is cut at any rows and columns, with each block in an array of its
 * own on any rank. Blocks may be empty. */
typedef struct gocosma_grid {
	int64_t row_blocks, col_blocks; /* at least 1 */
	const int64_t *row_splits;      /* the first row of each row of blocks, and then the number of rows */
	const int64_t *col_splits;      /* likewise for columns */
	const int64_t *owners;          /* the rank that holds block (r, c) is owners[r * col_blocks + c] */
} gocosma_grid;

/* Returns the library's version, such as "1.2.3". */
const char *gocosma_version(void);

/* Returns the message of the calling thread's last failure, in UTF-8, or "" if there
 * was none. It lasts until that thread's next failure. */
const char *gocosma_last_error(void);

/* Creates a context on the ranks of a communicator, given its Fortran handle, which C
 * gets from MPI_Comm_c2f. The program may then free the communicator. The COSMA_*
 * variables are read now. It is collective. After a failure, *context is NULL. */
gocosma_status gocosma_context_create(int64_t fortran_comm, gocosma_context **context);

/* Frees a context's plans and buffers, and ends its handle even if it fails. Its
 * matrices can then only be destroyed. It is collective, and comes before
 * MPI_Finalize. With NULL it does nothing. */
gocosma_status gocosma_context_destroy(gocosma_context *context);

/* Gives the size of a rank's array. It is local, and needs no MPI. */
gocosma_status gocosma_local_size(const gocosma_block_cyclic *layout, int64_t rank, int64_t *rows, int64_t *cols);

/* These two create a matrix that lies in the program's arrays, without copying. The
 * arrays stay the program's, and must exist whenever a call uses the matrix. They are
 * collective. After a failure, *matrix is NULL.
 *
 * A rank has one array of a block-cyclic matrix, even if it is empty. */
gocosma_status gocosma_matrix_create_block_cyclic(gocosma_context *context, const gocosma_block_cyclic *layout,
	gocosma_type type, gocosma_order order, gocosma_memory memory, const gocosma_array *array, gocosma_matrix **matrix);

/* A rank has one array for each of its blocks, even the empty ones, in the order of
 * owners. With a count of 0, arrays is ignored. */
gocosma_status gocosma_matrix_create_grid(gocosma_context *context, const gocosma_grid *layout,
	gocosma_type type, gocosma_order order, gocosma_memory memory, const gocosma_array *arrays, int64_t count,
	gocosma_matrix **matrix);

/* Ends a matrix's handle, and leaves its arrays alone. It is local, and may come after
 * the end of the context or of MPI. With NULL it does nothing. */
gocosma_status gocosma_matrix_destroy(gocosma_matrix *matrix);

/* Computes C = alpha * op_a(A) * op_b(B) + beta * C. The matrices have one type, but
 * each has its own layout, order and memory. C must not overlap A or B. With beta = 0,
 * C is not read, and with alpha = 0, A and B are not. It is collective. */
gocosma_status gocosma_gemm(gocosma_context *context, gocosma_op op_a, gocosma_op op_b,
	const gocosma_scalar *alpha, const gocosma_matrix *a, const gocosma_matrix *b,
	const gocosma_scalar *beta, gocosma_matrix *c);

/* Computes B = alpha * op(A) + beta * B, under the same rules. Between host and device
 * it only copies: alpha must be 1 and beta 0. It is collective. */
gocosma_status gocosma_redistribute(gocosma_context *context, gocosma_op op,
	const gocosma_scalar *alpha, const gocosma_matrix *a, const gocosma_scalar *beta, gocosma_matrix *b);

#ifdef __cplusplus
}
#endif

#endif
