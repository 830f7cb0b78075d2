// The scenarios of host.c that use GPUs, through the driver alone.

static void *cuda;
#define CUDA(function, ...) expect(((int (*)())dlsym(cuda, #function))(__VA_ARGS__) == 0, #function)

static void *make_current(int ordinal) {
	void *context;
	int device;
	cuda = dlopen("libcuda.so.1", RTLD_LAZY);
	CUDA(cuInit, 0);
	CUDA(cuDeviceGet, &device, ordinal);
	CUDA(cuDevicePrimaryCtxRetain, &context, device);
	CUDA(cuCtxSetCurrent, context);
	return context;
}

// Each rank has a grid of its own. With GPUs to choose from, it makes one current, from the last down.
static void groups(int gpus) {
	void *before = gpus > 0 ? make_current(gpus - 1 - rank % gpus) : NULL;
	problem x = own_cube(40);
	for (int turn = 0; turn < ranks; turn++) { // so that the log is in order
		if (turn == rank) multiply(&x);
		usleep(20000);
		MPI_Barrier(MPI_COMM_WORLD);
	}
	verify(&x);
	void *after = NULL;
	if (before) CUDA(cuCtxGetCurrent, &after);
	expect(after == before, "the current GPU stays");
}

// The program fills the GPU between two calls, until only some MiB are left.
static void full_gpu(int left) {
	check(cube('d', 16));
	size_t free_bytes, total;
	void *memory;
	if (rank == 0) {
		make_current(0);
		CUDA(cuMemGetInfo_v2, &free_bytes, &total);
		CUDA(cuMemAlloc_v2, &memory, free_bytes - ((size_t)left << 20));
	}
	product p = cube('z', 200);
	p.beta = 1;
	check(p);
}
