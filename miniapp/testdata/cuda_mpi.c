// Preloaded, this makes a real MPI answer as a build with CUDA support does.
// MOCK_VERSION replaces its name. MOCK_OPAL_CUDA_SUPPORT turns on Open MPI's
// parameter of that name, which the real build would refuse while it starts.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

int PMPI_Init_thread(int *, char ***, int, int *);
int PMPI_Get_library_version(char *, int *);

int MPIX_Query_cuda_support(void) { return 1; }

#ifdef MPICH
int MPIX_GPU_query_support(int kind, int *supported) {
	*supported = 1;
	return 0;
}
#endif

int MPI_Get_library_version(char *text, int *length) {
	if (!getenv("MOCK_VERSION")) return PMPI_Get_library_version(text, length);
	*length = sprintf(text, "%s", getenv("MOCK_VERSION"));
	return 0;
}

int MPI_Init_thread(int *argc, char ***argv, int wanted, int *provided) {
	int code = PMPI_Init_thread(argc, argv, wanted, provided);
	if (getenv("MOCK_OPAL_CUDA_SUPPORT")) *(bool *)dlsym(RTLD_DEFAULT, "opal_cuda_support") = true;
	return code;
}
