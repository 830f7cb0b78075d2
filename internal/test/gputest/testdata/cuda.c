// A mock of the CUDA driver, in host memory. Work is done as it is queued.
//
//   MOCK_GPUS    the number of devices; device i is at PCI address 0000:Ai:00.0
//   MOCK_DRIVER  the driver's version, such as 12040
//   MOCK_CARD    the compute capability, such as 70
#include <complex.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, INVALID_DEVICE = 101, INVALID_CONTEXT = 201, NOT_FOUND = 500, NOT_SUPPORTED = 801 };

static int setting(const char *name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }
int mock_card(void) { return setting("MOCK_CARD", 90); }

int cuInit(void) { return 0; }
int cuDriverGetVersion(int *version) { *version = setting("MOCK_DRIVER", 13000); return 0; }
int cuGetErrorString(int status, const char **text) { *text = "an error of the mock"; return 0; }
int cuDeviceGetCount(int *count) { *count = setting("MOCK_GPUS", 1); return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return ordinal < setting("MOCK_GPUS", 1) ? 0 : INVALID_DEVICE; }
int cuDeviceGetName(char *name, int size, int device) { snprintf(name, size, "Mock GPU %d", device); return 0; }
int cuDeviceGetPCIBusId(char *id, int size, int device) { snprintf(id, size, "0000:A%d:00.0", device); return 0; }
int cuDeviceGetUuid_v2(char *uuid, int device) { memset(uuid, device, 16); return 0; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
	enum { CLOCK = 13, MULTIPROCESSORS = 16, MEMORY_CLOCK = 36, MEMORY_BITS = 37, MAJOR = 75, MINOR = 76, SINGLE_PER_DOUBLE = 87 };
	switch (attribute) {
	case CLOCK: *value = 2000000; return 0;
	case MULTIPROCESSORS: *value = 132; return 0;
	case MEMORY_CLOCK: *value = 2600000; return 0;
	case MEMORY_BITS: *value = 5120; return 0;
	case MAJOR: *value = mock_card() / 10; return 0;
	case MINOR: *value = mock_card() % 10; return 0;
	case SINGLE_PER_DOUBLE: *value = 2; return 0;
	}
	return INVALID_VALUE;
}

// A context is its device's number plus one. Each thread has a stack of them, on top of none.
static _Thread_local intptr_t contexts[8];
static _Thread_local int top;

int cuDevicePrimaryCtxRetain(intptr_t *context, int device) { *context = device + 1; return 0; }
int cuCtxSetCurrent(intptr_t context) { contexts[top] = context; return 0; }
int cuCtxGetCurrent(intptr_t *context) { *context = contexts[top]; return 0; }
int cuCtxPushCurrent_v2(intptr_t context) { contexts[++top] = context; return 0; }
int cuCtxPopCurrent_v2(intptr_t *context) { *context = contexts[top--]; return 0; }
int cuCtxGetDevice(int *device) { *device = contexts[top] - 1; return contexts[top] ? 0 : INVALID_CONTEXT; }

static const size_t capacity = 1 << 30, header = 4096;
static _Atomic size_t used;

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total) { *free_bytes = capacity - used; *total = capacity; return 0; }

int cuMemAlloc_v2(char **memory, size_t size) {
	if (!contexts[top]) return INVALID_CONTEXT;
	if (size > capacity - used) return OUT_OF_MEMORY;
	size_t *block = mmap(NULL, header + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	*block = size;
	used += size;
	*memory = (char *)block + header;
	return 0;
}

int cuMemFree_v2(char *memory) {
	size_t *block = (size_t *)(memory - header);
	used -= *block;
	return munmap(block, header + *block);
}

int cuMemcpyAsync(void *to, void *from, size_t size) { memcpy(to, from, size); return 0; }

typedef struct { size_t x, y; int memory_type; char *host, *device; void *array; size_t pitch; } copy_end;
typedef struct { copy_end from, to; size_t width, height; } copy_2d;

int cuMemcpy2DAsync_v2(const copy_2d *c) {
	for (size_t line = 0; line < c->height; line++) memcpy(c->to.host + line * c->to.pitch, c->from.host + line * c->from.pitch, c->width);
	return 0;
}

// The mock has the kernels of add.cu, which it runs wherever the grid has a thread.
typedef struct {
	void *dst, *src;
	int64_t rows, cols, dst_stride, src_down, src_across, conjugates, lowest, highest;
	double complex alpha, beta;
} add_arguments;

typedef void kernel(const add_arguments *, int64_t threads_down);

#define ADD(name, T) \
	static void name(const add_arguments *a, int64_t threads_down) { \
		for (int64_t j = 0; j < a->cols; j++) \
			for (int64_t i = 0; i < a->rows && i < threads_down; i++) { \
				if (j - i < a->lowest || j - i > a->highest) continue; \
				T *dst = (T *)a->dst + i + j * a->dst_stride; \
				T x = a->alpha == 0 ? 0 : ((T *)a->src)[i * a->src_down + j * a->src_across]; \
				*dst = a->alpha * (a->conjugates ? conj(x) : x) + (a->beta == 0 ? 0 : a->beta * *dst); \
			} \
	}
ADD(add_s, float)
ADD(add_d, double)
ADD(add_c, float complex)
ADD(add_z, double complex)

// A module is its PTX.
int cuModuleLoadData(char **module, const char *ptx) { *module = strdup(ptx); return 0; }
int cuModuleUnload(char *module) { free(module); return 0; }

int cuModuleGetFunction(kernel **function, const char *module, const char *name) {
	char entry[128];
	snprintf(entry, sizeof entry, ".entry %s(\n\t.param .align 8 .b8 %s_param_0[%zu]\n)", name, name, sizeof(add_arguments));
	if (strncmp(name, "add_", 4) != 0) return NOT_SUPPORTED;
	if (!strstr(module, entry)) return NOT_FOUND;
	*function = name[4] == 's' ? add_s : name[4] == 'd' ? add_d : name[4] == 'c' ? add_c : add_z;
	return 0;
}

int cuLaunchKernel(kernel *function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
		unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared, void *stream, void **parameters, void **extra) {
	if (!contexts[top]) return INVALID_CONTEXT;
	if (blocks_x == 0 || blocks_y == 0 || blocks_y > 65535 || threads_x * threads_y * threads_z > 1024) return INVALID_VALUE;
	function(parameters[0], (int64_t)blocks_x * threads_x);
	return 0;
}

#define RETURNS(status, function) int function(void) { return status; }
RETURNS(0, cuDevicePrimaryCtxRelease_v2)
RETURNS(0, cuMemHostRegister_v2)
RETURNS(0, cuMemHostUnregister)
RETURNS(0, cuStreamCreate)
RETURNS(0, cuStreamDestroy_v2)
RETURNS(0, cuStreamSynchronize)
RETURNS(0, cuStreamWaitEvent)
RETURNS(0, cuEventCreate)
RETURNS(0, cuEventDestroy_v2)
RETURNS(0, cuEventRecord)
RETURNS(0, cuEventQuery)
RETURNS(0, cuEventSynchronize)
RETURNS(INVALID_VALUE, cuPointerGetAttribute)
RETURNS(NOT_SUPPORTED, cuIpcGetMemHandle)
RETURNS(NOT_SUPPORTED, cuIpcOpenMemHandle_v2)
RETURNS(NOT_SUPPORTED, cuIpcCloseMemHandle)
