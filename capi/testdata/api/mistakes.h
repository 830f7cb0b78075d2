// The scenarios in which calls fail. They take at least two ranks.

// The rank that makes the mistakes, or EVERY_RANK.
static int culprit;
enum { EVERY_RANK = -1 };

static int is_culprit(void) { return culprit == EVERY_RANK || culprit == world_rank; }

// Requires all ranks to have this rank's last error.
static void expect_one_message(void) {
	char first[2048];
	snprintf(first, sizeof first, "%s", gocosma_last_error());
	MPI_Bcast(first, sizeof first, MPI_CHAR, 0, MPI_COMM_WORLD);
	expect(strcmp(first, gocosma_last_error()) == 0, gocosma_last_error());
}

// The arguments of the two functions that create a matrix. Each rank has one array of 4 by 3.
typedef struct {
	gocosma_block_cyclic block_cyclic, *block_cyclic_given;
	gocosma_grid grid, *grid_given;
	int64_t ranks[MOST_RANKS], row_splits[MOST_RANKS + 1], col_splits[2];
	gocosma_type type;
	gocosma_order order;
	gocosma_memory memory;
	double data[4][3];
	gocosma_array array, *arrays;
	int64_t count;
	gocosma_matrix *handle, **place;
} creation;

static void make_sound(creation *x, const group *g) {
	*x = (creation){
		.block_cyclic = {.rows = 4 * g->ranks, .cols = 3, .block_rows = 4, .block_cols = 3, .grid_rows = g->ranks, .grid_cols = 1, .ranks = x->ranks},
		.block_cyclic_given = &x->block_cyclic,
		.grid = {.row_blocks = g->ranks, .col_blocks = 1, .row_splits = x->row_splits, .col_splits = x->col_splits, .owners = x->ranks},
		.grid_given = &x->grid,
		.col_splits = {0, 3},
		.type = GOCOSMA_DOUBLE, .order = GOCOSMA_ROW_MAJOR, .memory = GOCOSMA_HOST,
		.array = {.data = x->data, .rows = 4, .cols = 3, .stride = 3},
		.arrays = &x->array, .count = 1,
		.handle = (gocosma_matrix *)x, .place = &x->handle,
	};
	for (int rank = 0; rank < g->ranks; rank++) {
		x->ranks[rank] = rank;
		x->row_splits[rank + 1] = 4 * (rank + 1);
	}
}

static gocosma_status create(const group *g, layout_kind layout, const creation *x) {
	if (layout == GRID) return gocosma_matrix_create_grid(g->context, x->grid_given, x->type, x->order, x->memory, x->arrays, x->count, x->place);
	return gocosma_matrix_create_block_cyclic(g->context, x->block_cyclic_given, x->type, x->order, x->memory, x->arrays, x->place);
}

#define BAD_CREATION(layout, mistake, part_of_message) \
	do { \
		creation x; \
		make_sound(&x, g); \
		if (is_culprit()) mistake; \
		expect_status(create(g, layout, &x), GOCOSMA_BAD_ARGUMENT, part_of_message, #mistake); \
		expect(!x.place || !x.handle, "a failure gives a null handle"); \
		expect_one_message(); \
	} while (0)

static void bad_arrays(const group *g, layout_kind layout) {
	creation sound;
	make_sound(&sound, g);
	SUCCEEDS(create(g, layout, &sound));
	void *no_access = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	BAD_CREATION(layout, x.place = NULL, "the place for the matrix is a null pointer");
	BAD_CREATION(layout, x.type = 0, "the type is 0");
	BAD_CREATION(layout, x.order = 0, "the order is 0");
	BAD_CREATION(layout, x.order = (gocosma_order)GOCOSMA_HOST, "the order is 31");
	BAD_CREATION(layout, x.memory = -1, "the memory is -1");
	BAD_CREATION(layout, x.memory = GOCOSMA_DEVICE, "GPU");
	BAD_CREATION(layout, x.arrays = NULL, "the arrays: it is a null pointer");
	BAD_CREATION(layout, x.array.data = NULL, "array 0: data: it is a null pointer");
	BAD_CREATION(layout, x.array.data = (char *)x.data + 1, "is not aligned");
	BAD_CREATION(layout, x.array.data = no_access, "not all in host memory");
	BAD_CREATION(layout, x.array.rows = 5, "it is 5×3, but the layout makes it 4×3");
	BAD_CREATION(layout, x.array.cols = -3, "it is 4×-3");
	BAD_CREATION(layout, x.array.rows = x.array.cols = 0, "it is 0×0");
	BAD_CREATION(layout, x.array.stride = 0, "its stride is 0");
	BAD_CREATION(layout, x.array.stride = -3, "its stride is -3");
	BAD_CREATION(layout, x.array.stride = (int64_t)1 << 40, "not all in host memory");
	BAD_CREATION(layout, x.array.stride = INT64_MAX, "no memory can hold");
	BAD_CREATION(layout, x.order = GOCOSMA_COLUMN_MAJOR, "its stride is 3, but a 4×3 array in this order needs at least 4");
	if (culprit == EVERY_RANK) return;
	BAD_CREATION(layout, x.type = GOCOSMA_FLOAT, "type=float");
	BAD_CREATION(layout, (x.order = GOCOSMA_COLUMN_MAJOR, x.array.stride = 4), "some of its arrays are row-major and some column-major");
}

static void bad_layouts(const group *g) {
	BAD_CREATION(BLOCK_CYCLIC, x.block_cyclic_given = NULL, "the layout is a null pointer");
	BAD_CREATION(BLOCK_CYCLIC, x.block_cyclic = (gocosma_block_cyclic){0}, "blocks cannot be 0×0");
	BAD_CREATION(BLOCK_CYCLIC, x.block_cyclic.rows = -1, "a matrix cannot be -1×3");
	BAD_CREATION(BLOCK_CYCLIC, x.block_cyclic.rows = INT64_MAX, "past the limit");
	BAD_CREATION(BLOCK_CYCLIC, x.block_cyclic.grid_cols = INT64_MAX, "needs more than");
	BAD_CREATION(BLOCK_CYCLIC, x.block_cyclic.source_col = 1, "outside");
	BAD_CREATION(BLOCK_CYCLIC, x.ranks[0] = 1, "different ranks");
	BAD_CREATION(GRID, x.grid_given = NULL, "the layout is a null pointer");
	BAD_CREATION(GRID, x.grid.col_blocks = -1, "a grid cannot have");
	BAD_CREATION(GRID, x.grid.row_blocks = x.grid.col_blocks = INT64_MAX, "a grid cannot have");
	BAD_CREATION(GRID, x.grid.row_blocks = (int64_t)1 << 40, "row_splits: the 8796093022216 bytes");
	BAD_CREATION(GRID, x.grid.owners = NULL, "owners: it is a null pointer");
	BAD_CREATION(GRID, x.ranks[1] = 99, "99");
	BAD_CREATION(GRID, x.row_splits[1] = -4, "the splits must rise");
	BAD_CREATION(GRID, x.count = -1, "gives this rank 1 arrays, but it has -1");
	BAD_CREATION(GRID, x.count = INT64_MAX, "gives this rank 1 arrays");
	if (culprit != EVERY_RANK) BAD_CREATION(BLOCK_CYCLIC, x.block_cyclic.block_cols = 4, "ranks disagree");
}

// The arguments of gocosma_gemm and gocosma_redistribute.
typedef struct {
	gocosma_context *context;
	gocosma_op op_a, op_b;
	const gocosma_scalar *alpha, *beta;
	gocosma_matrix *a, *b, *c;
} routine_call;

static gocosma_status call_routine(const routine_call *x, int is_product) {
	if (is_product) return gocosma_gemm(x->context, x->op_a, x->op_b, x->alpha, x->a, x->b, x->beta, x->c);
	return gocosma_redistribute(x->context, x->op_a, x->alpha, x->a, x->beta, x->c);
}

#define BAD_CALL(mistake, part_of_message) \
	do { \
		routine_call x = sound; \
		if (is_culprit()) mistake; \
		expect_status(call_routine(&x, is_product), GOCOSMA_BAD_ARGUMENT, part_of_message, #mistake); \
		expect(is_untouched(e.c), "a refused call leaves its result"); \
		expect_one_message(); \
	} while (0)

static void bad_routines(const group *g, int is_product) {
	equation e = plain_product(g, 1);
	const routine_call sound = {
		.context = g->context, .op_a = e.op_a, .op_b = e.op_b, .alpha = &e.alpha, .beta = &e.beta,
		.a = e.a->handle, .b = e.b->handle, .c = e.c->handle,
	};
	matrix *twin_of_a = new_matrix(g, e.a->form);
	matrix *small = new_matrix(g, plain_form(7, 5, 1));
	form of_floats = e.a->form;
	of_floats.type = GOCOSMA_FLOAT;
	matrix *floats = new_matrix(g, of_floats);
	matrix *destroyed = new_matrix(g, e.a->form);
	SUCCEEDS(gocosma_matrix_destroy(destroyed->handle));
	group other = create_group(MPI_COMM_WORLD);
	matrix *foreign = new_matrix(&other, e.a->form);

	BAD_CALL(x.context = NULL, "the context is a null pointer");
	BAD_CALL(x.a = NULL, "A: the matrix is a null pointer");
	BAD_CALL(x.c = NULL, is_product ? "C: the matrix is a null pointer" : "B: the matrix is a null pointer");
	BAD_CALL(x.a = x.b = x.c = NULL, "the matrix is a null pointer");
	BAD_CALL(x.alpha = NULL, "alpha is a null pointer");
	BAD_CALL(x.beta = NULL, "beta is a null pointer");
	const gocosma_scalar imaginary = {.imag = 1};
	BAD_CALL(x.beta = &imaginary, "beta is (0+1i), but the matrices are real");
	BAD_CALL(x.op_a = 0, "the op of A is 0");
	BAD_CALL(x.op_a = 'N', "the op of A is 78");
	BAD_CALL(x.a = small->handle, "sizes do not match: A is 7×5");
	BAD_CALL(x.a = floats->handle, "A is float, but the result is double");
	BAD_CALL(x.a = destroyed->handle, "A: the matrix was destroyed");
	BAD_CALL(x.a = (gocosma_matrix *)g->context, "the handle is not a matrix's");
	BAD_CALL(x.a = (gocosma_matrix *)&x, "the handle is not a matrix's");
	BAD_CALL(x.a = x.c, "overlaps A");
	BAD_CALL(x.a = foreign->handle, "A belongs to another context");
	SUCCEEDS(gocosma_context_destroy(other.context));
	BAD_CALL(x.a = foreign->handle, "A belongs to another context");
	BAD_CALL(x.context = other.context, "the context was destroyed");
	if (is_product) BAD_CALL(x.op_b = 44, "the op of B is 44");
	if (culprit != EVERY_RANK) {
		BAD_CALL(x.alpha = &one, "alpha=");
		BAD_CALL(x.op_a = GOCOSMA_TRANSPOSE, "A.op=");
		BAD_CALL(x.a = twin_of_a->handle, "another matrix for A");
		IS_REFUSED("ranks disagree", call_routine(&sound, is_culprit() ? !is_product : is_product));
	}

	IS_REFUSED("the matrix was destroyed", gocosma_matrix_destroy(destroyed->handle));
	IS_REFUSED("the context was destroyed", gocosma_context_destroy(other.context));
	IS_REFUSED("the context was destroyed", create_handle(&other, twin_of_a));
	IS_REFUSED("the context was destroyed", gocosma_redistribute(other.context, e.op_a, &one, foreign->handle, &zero, foreign->handle));
	free_matrix(foreign);
	if (!is_product) e.b = NULL;
	check(g, e);
}

static void bad_local_sizes(void) {
	gocosma_block_cyclic l = {.rows = 5, .cols = 5, .block_rows = INT64_MAX, .block_cols = 2, .grid_rows = 2, .grid_cols = 1};
	int64_t rows, cols;
	SUCCEEDS(gocosma_local_size(&l, 0, &rows, &cols));
	expect(rows == 5 && cols == 5, "the size on the rank with an oversized block");
	SUCCEEDS(gocosma_local_size(&l, INT64_MAX, &rows, &cols));
	expect(rows == 0 && cols == 0, "the size outside the grid");
	IS_REFUSED("gocosma_local_size: the layout is a null pointer", gocosma_local_size(NULL, 0, &rows, &cols));
	IS_REFUSED("null pointer", gocosma_local_size(&l, 0, &rows, NULL));
	IS_REFUSED("there is no rank -1", gocosma_local_size(&l, -1, &rows, &cols));
	l.grid_cols = 0;
	IS_REFUSED("a grid cannot be 2×0", gocosma_local_size(&l, 0, &rows, &cols));
}

// With the engine, these are bad arguments. Without it, they must still not reach MPI's error handler.
static void bad_communicators(gocosma_status want) {
	MPI_Comm freed, half, inter;
	MPI_Comm_split(MPI_COMM_WORLD, world_rank > 0, 0, &half);
	MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, world_rank > 0 ? 0 : 1, 0, &inter);
	MPI_Comm_dup(MPI_COMM_WORLD, &freed);
	int64_t of_freed = MPI_Comm_c2f(freed);
	MPI_Comm_free(&freed);
	int64_t of_other_abi = MPI_Comm_c2f(MPI_COMM_WORLD) == 0 ? 0x44000000 : 0;
	const int64_t handles[] = {MPI_Comm_c2f(MPI_COMM_NULL), MPI_Comm_c2f(inter), of_freed, of_other_abi, 12345, -1, (int64_t)1 << 32, INT64_MIN};
	for (size_t i = 0; i < sizeof handles / sizeof *handles; i++) {
		gocosma_context *context = (gocosma_context *)&i;
		FAILS(want, "gocosma_context_create: ", gocosma_context_create(handles[i], &context));
		expect(!context, "a failure gives a null handle");
	}
}

// The variables are read anew for each context.
static void bad_settings(void) {
	gocosma_context *context;
	if (is_culprit()) setenv("COSMA_BACKEND", "abacus", 1);
	FAILS(GOCOSMA_UNAVAILABLE, "COSMA_BACKEND=\"abacus\"", gocosma_context_create(MPI_Comm_c2f(MPI_COMM_WORLD), &context));
	unsetenv("COSMA_BACKEND");

	setenv("COSMA_CPU_MAX_MEMORY", "2000B", 1);
	group g = create_group(MPI_COMM_WORLD);
	unsetenv("COSMA_CPU_MAX_MEMORY");
	equation e = plain_product(&g, 1);
	FAILS(GOCOSMA_OUT_OF_MEMORY, "COSMA_CPU_MAX_MEMORY", solve(&g, &e));
	expect(is_untouched(e.c), "a call that lacks memory leaves its result");
	// Even a message is too large for this limit, so the others learn only whom to ask.
	IS_REFUSED(is_culprit() ? "null pointer" : "rank ", gocosma_redistribute(g.context, e.op_a, is_culprit() ? NULL : &one, e.a->handle, &zero, e.c->handle));
	SUCCEEDS(gocosma_context_destroy(g.context));
}

static void mistakes(void) {
	bad_local_sizes();
	bad_communicators(GOCOSMA_BAD_ARGUMENT);
	SUCCEEDS(gocosma_context_destroy(NULL));
	SUCCEEDS(gocosma_matrix_destroy(NULL));
	group g = create_group(MPI_COMM_WORLD);
	const int culprits[] = {g.ranks - 1, EVERY_RANK};
	for (int i = 0; i < 2; i++) {
		culprit = culprits[i];
		gocosma_context *unused;
		IS_REFUSED("the place for the context", gocosma_context_create(MPI_Comm_c2f(MPI_COMM_WORLD), is_culprit() ? NULL : &unused));
		bad_arrays(&g, BLOCK_CYCLIC);
		bad_arrays(&g, GRID);
		bad_layouts(&g);
		for (int is_product = 0; is_product < 2; is_product++) bad_routines(&g, is_product);
		bad_settings();
	}
	SUCCEEDS(gocosma_context_destroy(g.context));
}

// Rank 0 destroys its context while the others multiply.
static void desertion(void) {
	group g = create_group(MPI_COMM_WORLD);
	equation e = plain_product(&g, 1);
	if (g.rank > 0) {
		FAILS(GOCOSMA_BROKEN, "closed its context", solve(&g, &e));
		FAILS(GOCOSMA_BROKEN, "closed its context", solve(&g, &e));
	}
	FAILS(GOCOSMA_BROKEN, "", gocosma_context_destroy(g.context));
	free_equation(&e);
}

// Some ranks, or all, have no engine beside the library.
static void without_engine(void) {
	gocosma_context *context;
	FAILS(GOCOSMA_UNAVAILABLE, "cannot load the engine", gocosma_context_create(MPI_Comm_c2f(MPI_COMM_WORLD), &context));
	printf("%s\n", gocosma_last_error());
	int has_engine = dlopen("libgocosma.so", RTLD_LAZY | RTLD_NOLOAD) != NULL;
	bad_communicators(has_engine ? GOCOSMA_BAD_ARGUMENT : GOCOSMA_UNAVAILABLE);
}

// Pointers into host memory and into device memory are taken for each other.
static void wrong_memory(void) {
	group group = create_group(MPI_COMM_WORLD), *g = &group;
	void *on_device;
	CUDA(cuMemAlloc_v2, &on_device, 4 * 3 * sizeof(double));
	culprit = g->ranks - 1;
	BAD_CREATION(GRID, x.memory = GOCOSMA_DEVICE, "in the memory of this rank's GPU");
	int is_mock = getenv("MOCK_GPUS") != NULL; // whose memory the host can read
	if (!is_mock) BAD_CREATION(GRID, x.array.data = on_device, "not all in host memory");

	creation x;
	make_sound(&x, g);
	x.memory = GOCOSMA_DEVICE;
	x.array.data = on_device;
	if (is_culprit()) {
		x.order = GOCOSMA_COLUMN_MAJOR;
		x.array.stride = 4;
	}
	IS_REFUSED("ranks disagree", create(g, GRID, &x));
	SUCCEEDS(gocosma_context_destroy(g->context));
}

// This one starts and ends MPI itself.
static void outside_mpi(void) {
	gocosma_context *context;
	FAILS(GOCOSMA_UNAVAILABLE, "MPI is not initialised", gocosma_context_create(0, &context));
	bad_local_sizes();
	MPI_Init(NULL, NULL);
	int64_t world = MPI_Comm_c2f(MPI_COMM_WORLD);
	group g = create_group(MPI_COMM_WORLD);
	check(&g, plain_product(&g, 1));
	equation e = plain_product(&g, 1);
	MPI_Finalize();

	const char *over = "MPI is already finalised";
	FAILS(GOCOSMA_UNAVAILABLE, over, gocosma_context_create(world, &context));
	FAILS(GOCOSMA_UNAVAILABLE, over, solve(&g, &e));
	expect(is_untouched(e.c), "a call after MPI_Finalize leaves its result");
	FAILS(GOCOSMA_UNAVAILABLE, over, create_handle(&g, e.a));
	FAILS(GOCOSMA_UNAVAILABLE, over, gocosma_context_destroy(g.context));
	free_equation(&e);
}
