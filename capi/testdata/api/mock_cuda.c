// The mock of the CUDA driver, made to know its own allocations. The engine asks for
// that before it takes a program's device pointers.
#define cuMemAlloc_v2 allocate
#define cuMemFree_v2 deallocate
#define cuPointerGetAttribute know_nothing
#include "../../../internal/test/gputest/testdata/cuda.c"
#undef cuMemAlloc_v2
#undef cuMemFree_v2
#undef cuPointerGetAttribute

#include <stdatomic.h>

enum { MOST_ALLOCATIONS = 256 };
static struct { char *_Atomic start; size_t size; } allocations[MOST_ALLOCATIONS];

int cuMemAlloc_v2(char **memory, size_t size) {
	int status = allocate(memory, size);
	for (int i = 0; status == 0 && i < MOST_ALLOCATIONS; i++) {
		char *vacant = NULL;
		if (!atomic_compare_exchange_strong(&allocations[i].start, &vacant, *memory)) continue;
		allocations[i].size = size;
		break;
	}
	return status;
}

int cuMemFree_v2(char *memory) {
	for (int i = 0; i < MOST_ALLOCATIONS; i++)
		if (allocations[i].start == memory) allocations[i].start = NULL;
	return deallocate(memory);
}

// All memory is that of device 0.
int cuPointerGetAttribute(int *value, int attribute, const char *address) {
	enum { MEMORY_TYPE = 2, DEVICE_ORDINAL = 9, DEVICE_MEMORY = 2 };
	if (attribute != MEMORY_TYPE && attribute != DEVICE_ORDINAL) return INVALID_VALUE;
	for (int i = 0; i < MOST_ALLOCATIONS; i++) {
		const char *start = allocations[i].start;
		if (!start || address < start || address >= start + allocations[i].size) continue;
		*value = attribute == MEMORY_TYPE ? DEVICE_MEMORY : 0;
		return 0;
	}
	return INVALID_VALUE;
}
