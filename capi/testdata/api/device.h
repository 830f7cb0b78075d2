// GPU memory, through the CUDA driver alone.

static void *cuda;
#define CUDA(function, ...) expect(((int (*)())dlsym(cuda, #function))(__VA_ARGS__) == 0, #function)

static void make_first_gpu_current(void) {
	void *context;
	int device;
	cuda = dlopen("libcuda.so.1", RTLD_LAZY);
	CUDA(cuInit, 0);
	CUDA(cuDeviceGet, &device, 0);
	CUDA(cuDevicePrimaryCtxRetain, &context, device);
	CUDA(cuCtxSetCurrent, context);
}

static void copy_with_cuda(void *to, const void *from, size_t bytes) {
	CUDA(cuMemcpyAsync, to, from, bytes, NULL);
	CUDA(cuStreamSynchronize, NULL);
}
