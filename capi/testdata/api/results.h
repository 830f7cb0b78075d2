// The scenarios in which calls succeed.

static const gocosma_type types[] = {GOCOSMA_FLOAT, GOCOSMA_DOUBLE, GOCOSMA_COMPLEX_FLOAT, GOCOSMA_COMPLEX_DOUBLE};
static const gocosma_order orders[] = {GOCOSMA_ROW_MAJOR, GOCOSMA_COLUMN_MAJOR};
static const gocosma_op ops[] = {GOCOSMA_NO_TRANSPOSE, GOCOSMA_TRANSPOSE, GOCOSMA_CONJUGATE_TRANSPOSE};
static const gocosma_scalar one = {.real = 1}, zero = {.real = 0};

// All ranks draw the same numbers.
static int draw(int count) {
	static unsigned seed = 1;
	return rand_r(&seed) % count;
}

static int draw_side(void) { return draw(20) == 0 ? 0 : 1 + draw(LONGEST_SIDE); }

static gocosma_scalar draw_scalar(gocosma_type type) {
	if (draw(5) == 0) return zero;
	gocosma_scalar x = {.real = 1 + draw(3)};
	if (is_complex(type)) x.imag = draw(3) - 1;
	return x;
}

// Returns an input that is rows by cols after op. If the result is on the device, most inputs are.
static form draw_input(const form *result, gocosma_op op, int rows, int cols) {
	form f = {.type = result->type};
	f.order = orders[draw(2)];
	f.layout = draw(2) ? GRID : BLOCK_CYCLIC;
	f.memory = draw(4) ? result->memory : GOCOSMA_HOST;
	f.rows = op == GOCOSMA_NO_TRANSPOSE ? rows : cols;
	f.cols = op == GOCOSMA_NO_TRANSPOSE ? cols : rows;
	f.seed = draw(1 << 20);
	return f;
}

static form draw_size(form result) {
	result.rows = draw_side();
	result.cols = draw_side();
	result.seed = draw(1 << 20);
	return result;
}

static void check_product(const group *g, form c, gocosma_op op_a, gocosma_op op_b) {
	equation e = {.op_a = op_a, .op_b = op_b};
	e.alpha = draw_scalar(c.type);
	e.beta = draw_scalar(c.type);
	int k = draw_side();
	form a = draw_input(&c, op_a, c.rows, k);
	form b = draw_input(&c, op_b, k, c.cols);
	a.is_nan = b.is_nan = e.alpha.real == 0;
	c.is_nan = e.beta.real == 0;
	e.a = new_matrix(g, a);
	e.b = new_matrix(g, b);
	e.c = new_matrix(g, c);
	check(g, e);
}

static void check_redistribution(const group *g, form result, gocosma_op op) {
	equation e = {.op_a = op, .alpha = one, .beta = zero};
	form a = draw_input(&result, op, result.rows, result.cols);
	if (a.memory != result.memory && draw(2)) { // a download in place of an upload
		a.memory = GOCOSMA_DEVICE;
		result.memory = GOCOSMA_HOST;
	}
	if (a.memory == result.memory) {
		e.alpha = draw_scalar(a.type);
		e.beta = draw_scalar(a.type);
	}
	a.is_nan = e.alpha.real == 0;
	result.is_nan = e.beta.real == 0;
	e.a = new_matrix(g, a);
	e.c = new_matrix(g, result);
	check(g, e);
}

// Results of every type, order and layout meet all ops.
static void every_form(gocosma_memory memory) {
	group g = create_group(MPI_COMM_WORLD);
	int equations = 0;
	for (int type = 0; type < 4; type++)
		for (int order = 0; order < 2; order++)
			for (layout_kind layout = BLOCK_CYCLIC; layout <= GRID; layout++) {
				form result = {.type = types[type], .order = orders[order], .memory = memory, .layout = layout};
				for (int op_a = 0; op_a < 3; op_a++) {
					check_redistribution(&g, draw_size(result), ops[op_a]);
					for (int op_b = 0; op_b < 3; op_b++) check_product(&g, draw_size(result), ops[op_a], ops[op_b]);
					equations += 4;
				}
			}
	SUCCEEDS(gocosma_context_destroy(g.context));
	if (g.rank == 0) printf("%d equations\n", equations);
}

// On one rank: the checker finds a wrong number, a NaN, touched padding and the other order.
static void spoiled(void) {
	group g = create_group(MPI_COMM_WORLD);
	equation e = plain_product(&g, 1);
	SUCCEEDS(solve(&g, &e));
	double *c = e.c->arrays[0].data;
	printf("wrong: %d", count_wrong(&e));
	c[0] += 1;
	printf(" %d", count_wrong(&e));
	c[1] = NAN;
	printf(" %d", count_wrong(&e));
	c[e.c->arrays[0].cols] = 0;
	printf(" %d\n", count_wrong(&e));

	e = plain_product(&g, 1);
	e.a->form.order = GOCOSMA_COLUMN_MAJOR;
	SUCCEEDS(create_handle(&g, e.a));
	SUCCEEDS(solve(&g, &e));
	printf("in the other order, most are wrong: %d\n", count_wrong(&e) > e.c->form.rows * e.c->form.cols / 2);
}

// Returns a matrix of floats that lies whole on the last rank.
static gocosma_matrix *on_last_rank(const group *g, gocosma_order order, gocosma_array whole) {
	const int64_t row_splits[] = {0, whole.rows}, col_splits[] = {0, whole.cols}, owner = g->ranks - 1;
	gocosma_grid l = {.row_blocks = 1, .col_blocks = 1, .row_splits = row_splits, .col_splits = col_splits, .owners = &owner};
	gocosma_matrix *handle;
	SUCCEEDS(gocosma_matrix_create_grid(g->context, &l, GOCOSMA_FLOAT, order, GOCOSMA_HOST, &whole, g->rank == owner, &handle));
	return handle;
}

// Each of these numbers would be small if it were cut to 32 bits.
static void wide_sizes(const group *g) {
	const int64_t wide = ((int64_t)1 << 32) + 3;
	gocosma_block_cyclic l = {.rows = 2 * wide + 1, .cols = 5, .block_rows = wide, .block_cols = 5, .grid_rows = 2, .grid_cols = 1};
	int64_t rows, cols;
	SUCCEEDS(gocosma_local_size(&l, 0, &rows, &cols));
	expect(rows == wide + 1 && cols == 5, "a wide local size");

	const gocosma_op plain = GOCOSMA_NO_TRANSPOSE;
	gocosma_matrix *tall = on_last_rank(g, GOCOSMA_ROW_MAJOR, (gocosma_array){.rows = wide});
	gocosma_matrix *also_tall = on_last_rank(g, GOCOSMA_COLUMN_MAJOR, (gocosma_array){.rows = wide});
	gocosma_matrix *low = on_last_rank(g, GOCOSMA_ROW_MAJOR, (gocosma_array){.rows = 3});
	gocosma_matrix *none = on_last_rank(g, GOCOSMA_ROW_MAJOR, (gocosma_array){.rows = 0});
	SUCCEEDS(gocosma_gemm(g->context, plain, plain, &one, tall, none, &zero, also_tall));
	IS_REFUSED("A is 4294967299×0, B is 0×0 and C is 3×0", gocosma_gemm(g->context, plain, plain, &one, tall, none, &zero, low));

	// The longest side that there can be, in as many blocks.
	l = (gocosma_block_cyclic){.rows = (int64_t)1 << 40, .block_rows = 1, .block_cols = 1, .grid_rows = g->ranks, .grid_cols = 1};
	gocosma_matrix *longest[2];
	for (int i = 0; i < 2; i++)
		SUCCEEDS(gocosma_matrix_create_block_cyclic(g->context, &l, GOCOSMA_FLOAT, orders[i], GOCOSMA_HOST, &(gocosma_array){0}, &longest[i]));
	SUCCEEDS(gocosma_gemm(g->context, GOCOSMA_TRANSPOSE, plain, &one, longest[0], longest[1], &zero, none));
	SUCCEEDS(gocosma_redistribute(g->context, plain, &one, longest[0], &zero, longest[1]));

	// Two lines of A and two of C lie 16 GiB apart, in memory that is otherwise never touched.
	size_t bytes = (wide + 4) * sizeof(float);
	float *a = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	float *c = a + 2;
	memcpy(a, (float[]){1, 2}, 2 * sizeof *a);
	memcpy(a + wide, (float[]){3, 4}, 2 * sizeof *a);
	gocosma_matrix *by_rows = on_last_rank(g, GOCOSMA_ROW_MAJOR, (gocosma_array){.data = a, .rows = 2, .cols = 2, .stride = wide});
	gocosma_matrix *by_cols = on_last_rank(g, GOCOSMA_COLUMN_MAJOR, (gocosma_array){.data = c, .rows = 2, .cols = 2, .stride = wide});
	SUCCEEDS(gocosma_gemm(g->context, plain, plain, &one, by_rows, by_rows, &zero, by_cols));
	if (g->rank == g->ranks - 1) expect(c[0] == 7 && c[1] == 15 && c[wide] == 10 && c[wide + 1] == 22, "a product with a wide stride");
	munmap(a, bytes);
}

// Squares a number on the last rank.
static void check_old_interface(const group *g) {
	double a = 3, c = 0;
	const double alpha = 1, beta = 0;
	const int splits[] = {0, 1}, owner = g->ranks - 1;
	cosma_layout l = {.rowblocks = 1, .colblocks = 1, .rowsplit = splits, .colsplit = splits, .owners = &owner, .nlocalblocks = g->rank == owner};
	cosma_layout of_a = l, of_c = l;
	of_a.localblocks = &(cosma_block){.data = &a, .ld = 1};
	of_c.localblocks = &(cosma_block){.data = &c, .ld = 1};
	dmultiply_using_layout(MPI_COMM_WORLD, "N", "N", &alpha, &of_a, &of_a, &beta, &of_c);
	expect(c == (g->rank == owner ? 9 : 0), "a product through cosma.h");
}

// Contexts on the world and on its halves, in reverse, live beside each other and beside the old interface.
static void several_contexts(void) {
	group world = create_group(MPI_COMM_WORLD);
	MPI_Comm comm;
	MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, -world_rank, &comm);
	group half = create_group(comm);
	MPI_Comm_free(&comm);

	equation of_world = plain_product(&world, 1);
	equation of_half = plain_product(&half, 4 + world_rank % 2);
	check_old_interface(&world);
	check(&half, of_half);
	cosma_release_memory();
	check(&world, of_world);
	if (world_rank % 2) check(&half, plain_product(&half, 7)); // the other half takes no part
	SUCCEEDS(gocosma_context_destroy(half.context));
	check_old_interface(&world);
	wide_sizes(&world);
	SUCCEEDS(gocosma_context_destroy(world.context));
}

typedef struct {
	MPI_Comm comm;
	int number;
} thread_task;

static void *multiply_on_a_thread(void *argument) {
	const thread_task *task = argument;
	expect(*gocosma_last_error() == 0, "a new thread has no last error");
	group g = create_group(task->comm);
	char own_error[50];
	snprintf(own_error, sizeof own_error, "there is no rank %d", -1 - task->number);
	for (int round = 0; round < 10; round++) {
		equation e = plain_product(&g, 100 * task->number + round);
		gocosma_local_size(&e.a->block_cyclic, -1 - task->number, NULL, NULL);
		if ((round + g.rank + task->number) % 3 == 0) usleep(200); // so that the ranks' threads cross
		check(&g, e);
		expect(strstr(gocosma_last_error(), own_error) != NULL, "a thread keeps its own last error");
	}
	SUCCEEDS(gocosma_context_destroy(g.context));
	return NULL;
}

// Each thread creates and uses a context of its own, on the same ranks.
static void threads(void) {
	enum { THREADS = 3 };
	thread_task tasks[THREADS];
	pthread_t ids[THREADS];
	for (int i = 0; i < THREADS; i++) {
		tasks[i].number = i;
		MPI_Comm_dup(MPI_COMM_WORLD, &tasks[i].comm);
	}
	for (int i = 0; i < THREADS; i++) pthread_create(&ids[i], NULL, multiply_on_a_thread, &tasks[i]);
	for (int i = 0; i < THREADS; i++) pthread_join(ids[i], NULL);
}
