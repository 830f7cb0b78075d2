// A mock of Cray MPICH, which is linked with a real MPICH. MPI_Init aborts if
// GPU support is on and no GPU transport library (GTL) was loaded before this
// library or with it. With MOCK_HOST_STARTS set it starts MPI as it loads, as a
// host program would have.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern int mock_gtl __attribute__((weak));
int PMPI_Init_thread(int *, char ***, int, int *);

int MPI_Get_library_version(char *text, int *length) {
	*length = sprintf(text, "MPI VERSION    : CRAY MPICH version 8.1.31.9 (ANL base 3.4a2)\n");
	return 0;
}

int MPI_Init_thread(int *argc, char ***argv, int wanted, int *provided) {
	const char *enabled = getenv("MPICH_GPU_SUPPORT_ENABLED");
	if (enabled && !strcmp(enabled, "1") && !&mock_gtl) {
		fputs("MPIDI_CRAY_init: GPU_SUPPORT_ENABLED is requested, but GTL library is not linked\n", stderr);
		_Exit(255);
	}
	return PMPI_Init_thread(argc, argv, wanted, provided);
}

__attribute__((constructor)) static void start(void) {
	int serialized = 2, provided;
	if (getenv("MOCK_HOST_STARTS")) MPI_Init_thread(NULL, NULL, serialized, &provided);
}
