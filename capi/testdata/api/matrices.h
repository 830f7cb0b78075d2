// Matrices of small integers in every form, and the reference that they are checked
// against. Which rank holds what is worked out here, without the library.

enum { MOST_RANKS = 8, MOST_BLOCKS = 6, LONGEST_SIDE = 40, PADDING = 2, SENTINEL = 777 };

// A context, with what MPI says of its ranks.
typedef struct {
	gocosma_context *context;
	int rank, ranks;
} group;

static group create_group(MPI_Comm comm) {
	group g;
	MPI_Comm_rank(comm, &g.rank);
	MPI_Comm_size(comm, &g.ranks);
	SUCCEEDS(gocosma_context_create(MPI_Comm_c2f(comm), &g.context));
	return g;
}

typedef enum { BLOCK_CYCLIC, GRID } layout_kind;

// All that the ranks know of a matrix.
typedef struct {
	gocosma_type type;
	gocosma_order order;
	gocosma_memory memory;
	layout_kind layout;
	int rows, cols;
	int seed;   // varies the layout and the elements
	int is_nan; // its elements must not be read
} form;

// The rows or the columns of a matrix that one array holds.
typedef struct {
	int count, at[LONGEST_SIDE];
} indices;

typedef struct {
	indices rows, cols;
	void *on_host; // its elements, or a copy of them
	size_t length; // with the padding
} part;

typedef struct {
	form form;
	gocosma_block_cyclic block_cyclic;
	gocosma_grid grid;
	int64_t ranks[MOST_RANKS], row_splits[3], col_splits[4], owners[MOST_BLOCKS];
	int count;
	part parts[MOST_BLOCKS];
	gocosma_array arrays[MOST_BLOCKS];
	gocosma_matrix *handle;
} matrix;

static int is_complex(gocosma_type type) { return type == GOCOSMA_COMPLEX_FLOAT || type == GOCOSMA_COMPLEX_DOUBLE; }

static size_t size_of(gocosma_type type) {
	if (type == GOCOSMA_FLOAT) return sizeof(float);
	return type == GOCOSMA_COMPLEX_DOUBLE ? sizeof(double complex) : sizeof(double);
}

static void store(gocosma_type type, void *data, size_t at, double complex x) {
	if (type == GOCOSMA_FLOAT) ((float *)data)[at] = x;
	if (type == GOCOSMA_DOUBLE) ((double *)data)[at] = x;
	if (type == GOCOSMA_COMPLEX_FLOAT) ((float complex *)data)[at] = x;
	if (type == GOCOSMA_COMPLEX_DOUBLE) ((double complex *)data)[at] = x;
}

static double complex load(gocosma_type type, const void *data, size_t at) {
	if (type == GOCOSMA_FLOAT) return ((const float *)data)[at];
	if (type == GOCOSMA_DOUBLE) return ((const double *)data)[at];
	if (type == GOCOSMA_COMPLEX_FLOAT) return ((const float complex *)data)[at];
	return ((const double complex *)data)[at];
}

// Returns an element as the matrix starts with it.
static double complex element(const form *f, int i, int j) {
	if (f->is_nan) return NAN;
	unsigned hash = (i * 7919u + j * 104729u + f->seed * 977u) * 2654435761u;
	int real = (int)(hash >> 29) - 3;
	int imag = is_complex(f->type) ? (int)(hash >> 20 & 7) - 4 : 0;
	return CMPLX(real, imag);
}

static double complex element_of_op(gocosma_op op, const form *f, int i, int j) {
	if (op == GOCOSMA_NO_TRANSPOSE) return element(f, i, j);
	return op == GOCOSMA_TRANSPOSE ? element(f, j, i) : conj(element(f, j, i));
}

static indices dealt_to(int place, int length, int block, int places, int source) {
	indices own = {.count = 0};
	for (int i = 0; i < length; i++)
		if (source == -1 || (i / block + source) % places == place) own.at[own.count++] = i;
	return own;
}

static indices between(int first, int end) {
	indices own = {.count = 0};
	for (int i = first; i < end; i++) own.at[own.count++] = i;
	return own;
}

// The grid may leave ranks out, have them in reverse, or replicate the rows.
static void deal_blocks(matrix *x, const group *g) {
	unsigned seed = x->form.seed;
	gocosma_block_cyclic *l = &x->block_cyclic;
	*l = (gocosma_block_cyclic){.rows = x->form.rows, .cols = x->form.cols};
	l->block_rows = 1 + rand_r(&seed) % 5;
	l->block_cols = 1 + rand_r(&seed) % 5;
	l->grid_rows = 1 + rand_r(&seed) % g->ranks;
	l->grid_cols = g->ranks / l->grid_rows;
	l->source_row = rand_r(&seed) % (l->grid_rows + 1) - 1;
	l->source_col = rand_r(&seed) % l->grid_cols;
	int position = g->rank;
	if (rand_r(&seed) % 2) {
		for (int i = 0; i < g->ranks; i++) x->ranks[i] = g->ranks - 1 - i;
		l->ranks = x->ranks;
		position = g->ranks - 1 - g->rank;
	}
	x->count = 1;
	if (position >= l->grid_rows * l->grid_cols) return;
	x->parts[0].rows = dealt_to(position / l->grid_cols, l->rows, l->block_rows, l->grid_rows, l->source_row);
	x->parts[0].cols = dealt_to(position % l->grid_cols, l->cols, l->block_cols, l->grid_cols, l->source_col);
}

// There are 2 by 3 blocks, of which some may be empty.
static void cut_blocks(matrix *x, const group *g) {
	unsigned seed = x->form.seed;
	x->grid = (gocosma_grid){.row_blocks = 2, .col_blocks = 3, .row_splits = x->row_splits, .col_splits = x->col_splits, .owners = x->owners};
	x->row_splits[2] = x->form.rows;
	x->row_splits[1] = rand_r(&seed) % (x->form.rows + 1);
	x->col_splits[3] = x->form.cols;
	x->col_splits[2] = rand_r(&seed) % (x->form.cols + 1);
	x->col_splits[1] = x->col_splits[2] / 2;
	for (int block = 0; block < MOST_BLOCKS; block++) {
		x->owners[block] = rand_r(&seed) % g->ranks;
		if (x->owners[block] != g->rank) continue;
		part *p = &x->parts[x->count++];
		p->rows = between(x->row_splits[block / 3], x->row_splits[block / 3 + 1]);
		p->cols = between(x->col_splits[block % 3], x->col_splits[block % 3 + 1]);
	}
}

// Finds the element of the matrix at an offset in an array, unless that is padding.
static int locate(const matrix *x, int array, size_t offset, int *i, int *j) {
	const part *p = &x->parts[array];
	int line = offset / x->arrays[array].stride;
	int in_line = offset % x->arrays[array].stride;
	int row = x->form.order == GOCOSMA_ROW_MAJOR ? line : in_line;
	int col = x->form.order == GOCOSMA_ROW_MAJOR ? in_line : line;
	if (row >= p->rows.count || col >= p->cols.count) return 0;
	*i = p->rows.at[row];
	*j = p->cols.at[col];
	return 1;
}

static void fill_array(matrix *x, int array) {
	part *p = &x->parts[array];
	gocosma_array *a = &x->arrays[array];
	*a = (gocosma_array){.rows = p->rows.count, .cols = p->cols.count};
	if (a->rows == 0 || a->cols == 0) return;
	int is_row_major = x->form.order == GOCOSMA_ROW_MAJOR;
	a->stride = (is_row_major ? a->cols : a->rows) + PADDING;
	p->length = (is_row_major ? a->rows : a->cols) * a->stride;
	size_t bytes = p->length * size_of(x->form.type);
	p->on_host = malloc(bytes);
	for (size_t offset = 0; offset < p->length; offset++) {
		int i, j;
		store(x->form.type, p->on_host, offset, locate(x, array, offset, &i, &j) ? element(&x->form, i, j) : SENTINEL);
	}
	a->data = p->on_host;
	if (x->form.memory == GOCOSMA_HOST) return;
	CUDA(cuMemAlloc_v2, &a->data, bytes);
	copy_with_cuda(a->data, p->on_host, bytes);
}

// Returns a matrix with its arrays, but no handle yet.
static matrix *lay_out(const group *g, form f) {
	matrix *x = calloc(1, sizeof *x);
	x->form = f;
	if (f.layout == GRID) cut_blocks(x, g);
	else deal_blocks(x, g);
	for (int array = 0; array < x->count; array++) fill_array(x, array);
	return x;
}

static gocosma_status create_handle(const group *g, matrix *x) {
	const form *f = &x->form;
	if (f->layout == GRID) return gocosma_matrix_create_grid(g->context, &x->grid, f->type, f->order, f->memory, x->arrays, x->count, &x->handle);
	return gocosma_matrix_create_block_cyclic(g->context, &x->block_cyclic, f->type, f->order, f->memory, x->arrays, &x->handle);
}

static matrix *new_matrix(const group *g, form f) {
	matrix *x = lay_out(g, f);
	if (f.layout == BLOCK_CYCLIC) {
		int64_t rows, cols;
		SUCCEEDS(gocosma_local_size(&x->block_cyclic, g->rank, &rows, &cols));
		expect(rows == x->arrays[0].rows && cols == x->arrays[0].cols, "the local size");
	}
	SUCCEEDS(create_handle(g, x));
	return x;
}

static void free_matrix(matrix *x) {
	SUCCEEDS(gocosma_matrix_destroy(x->handle));
	for (int array = 0; array < x->count; array++) {
		if (x->arrays[array].data != x->parts[array].on_host) CUDA(cuMemFree_v2, x->arrays[array].data);
		free(x->parts[array].on_host);
	}
	free(x);
}

// C = alpha * op_a(A) * op_b(B) + beta * C, or without B a redistribution.
typedef struct {
	gocosma_op op_a, op_b;
	gocosma_scalar alpha, beta;
	matrix *a, *b, *c;
} equation;

static double complex expected(const equation *e, int i, int j) {
	double complex alpha = CMPLX(e->alpha.real, e->alpha.imag);
	double complex beta = CMPLX(e->beta.real, e->beta.imag);
	double complex old = beta == 0 ? 0 : beta * element(&e->c->form, i, j);
	if (alpha == 0) return old;
	const form *a = &e->a->form;
	if (!e->b) return alpha * element_of_op(e->op_a, a, i, j) + old;
	int k = e->op_a == GOCOSMA_NO_TRANSPOSE ? a->cols : a->rows;
	double complex sum = 0;
	for (int l = 0; l < k; l++) sum += element_of_op(e->op_a, a, i, l) * element_of_op(e->op_b, &e->b->form, l, j);
	return alpha * sum + old;
}

// Counts this rank's wrong elements of the result, and those of its padding.
static int count_wrong(const equation *e) {
	const matrix *c = e->c;
	int wrong = 0;
	for (int array = 0; array < c->count; array++) {
		const part *p = &c->parts[array];
		if (c->arrays[array].data != p->on_host) copy_with_cuda(p->on_host, c->arrays[array].data, p->length * size_of(c->form.type));
		for (size_t offset = 0; offset < p->length; offset++) {
			int i, j;
			double complex want = locate(c, array, offset, &i, &j) ? expected(e, i, j) : SENTINEL;
			wrong += load(c->form.type, p->on_host, offset) != want;
		}
	}
	return wrong;
}

static int is_untouched(matrix *x) { return count_wrong(&(equation){.beta = {.real = 1}, .c = x}) == 0; }

static gocosma_status solve(const group *g, const equation *e) {
	if (!e->b) return gocosma_redistribute(g->context, e->op_a, &e->alpha, e->a->handle, &e->beta, e->c->handle);
	return gocosma_gemm(g->context, e->op_a, e->op_b, &e->alpha, e->a->handle, e->b->handle, &e->beta, e->c->handle);
}

static void free_equation(const equation *e) {
	free_matrix(e->a);
	if (e->b) free_matrix(e->b);
	free_matrix(e->c);
}

// Solves an equation, checks the result and frees the matrices.
static void check(const group *g, equation e) {
	SUCCEEDS(solve(g, &e));
	const form *c = &e.c->form;
	char what[200];
	snprintf(what, sizeof what, "the %s of type %d with ops %d and %d, into order %d, memory %d and seed %d",
		e.b ? "product" : "redistribution", c->type, e.op_a, e.op_b, c->order, c->memory, c->seed);
	expect(count_wrong(&e) == 0, what);
	free_equation(&e);
}

// Returns the form of a row-major matrix of doubles on the host.
static form plain_form(int rows, int cols, int seed) {
	return (form){.type = GOCOSMA_DOUBLE, .order = GOCOSMA_ROW_MAJOR, .memory = GOCOSMA_HOST, .rows = rows, .cols = cols, .seed = seed};
}

// Returns C = 2 * A * B - C on such matrices, which are all square.
static equation plain_product(const group *g, int seed) {
	enum { SIDE = 23 };
	equation e = {.op_a = GOCOSMA_NO_TRANSPOSE, .op_b = GOCOSMA_NO_TRANSPOSE, .alpha = {.real = 2}, .beta = {.real = -1}};
	e.a = new_matrix(g, plain_form(SIDE, SIDE, seed));
	e.b = new_matrix(g, plain_form(SIDE, SIDE, seed + 1));
	e.c = new_matrix(g, plain_form(SIDE, SIDE, seed + 2));
	return e;
}
