// Checks p?gemm on awkward layouts. The argument names a scenario: "layouts"
// takes 16 ranks, "large" 1 and the others 4.
#include "checker.h"

#include <dlfcn.h>
#include <fenv.h>
#include <setjmp.h>
#include <signal.h>

static void types(void) {
	for (const char *type = "sdcz"; *type; type++) {
		check((product){*type, "NT", 19, 23, 17, 2, 0, 4, {2, 2}, .at = {{1, 2}, {3, 0}, {5, 6}}});
		check((product){*type, "TN", 19, 23, 17, 0, 2, 4, {2, 2}});
	}
}

static void layouts(void) {
	types();
	check((product){'d', "NN", 7, 11, 0, 1, 1.2, 2, {2, 2}, .at = {{0}, {0}, {1, 2}}});
	check((product){'d', "NN", 0, 11, 5, 1, 1.2, 2, {2, 2}});
	check((product){'d', "NN", 7, 0, 5, 1, 1.2, 2, {2, 2}});
	for (int i = 0; i < 36; i++)
		check((product){i % 2 ? 'c' : 'z', (char[]){"NTCntc"[i / 6], "NTCntc"[i % 6], 0}, 9, 8, 7, 1 + 2 * I, 3 - I, 3, {2, 2}});
	check((product){'d', "NT", 512, 32, 736, 1, 1, 32, {2, 4}, 1280, {{0, 544}, {512, 544}, {0, 512}}});
	check((product){'d', "TN", 16, 16, 96, 1, 1, 32, {2, 8}});
	check((product){'d', "TN", 26, 13, 448, 1, 1, 13, {2, 7}});
	check((product){'d', "TN", 10, 10, 1000, 1, 1, 128, {2, 2}});
	check((product){'d', "NN", 8, 8, 8, -1, 1, 3, {2, 2}, 16, {{8, 0}, {0, 8}, {8, 8}}, .alias = 1});
	check((product){'d', "NN", 30, 20, 10, 1, 1, 4, {2, 2}, .map = {3, -1}});
	for (int first = 15; first > 3; first--) // more sets of ranks than a process keeps contexts for
		check((product){'z', "NC", 30, 20, 10, 1, 1, 4, {1, 2}, .map = {first, 3 - first}});
	check((product){'d', "NN", 30, 20, 10, 1, 1, 4, {3, 2}, .map = {13, -2}});
}

static int duplicates;

int MPI_Comm_idup(MPI_Comm comm, MPI_Comm *copy, MPI_Request *request) {
	duplicates++;
	return PMPI_Comm_idup(comm, copy, request);
}

static long resident_pages(void) {
	long pages = 0;
	FILE *statm = fopen("/proc/self/statm", "r");
	expect(fscanf(statm, "%*d %ld", &pages) == 1, "reading statm");
	fclose(statm);
	return pages;
}

// Each product has a new grid with the number of the last one.
static void repetition(void) {
	long pages = 0;
	int handles = 0;
	for (int round = 0; round < 40; round++) {
		if (round == 20) pages = resident_pages(), handles = duplicates;
		check((product){'d', "NT", 23, 23, 4, 1, 0, 8, {2, 2}});
		check((product){'d', "NT", 83, 83, 83, 1, 0, 8, {1, 4}, .map = {3, -1}});
		check((product){'d', "TN", 83, 77, 83, 1, 0, 8, {3, 1}});
		check((product){'d', "TN", 40 - round, 7, 3, 1, 0, 8, {2, 1}, .map = {1, 2}});
	}
	expect(duplicates == handles, "communicators level off");
	expect(resident_pages() - pages < 2048, "memory levels off");
}

static sigjmp_buf recovery;
static volatile sig_atomic_t caught;
static void on_signal(int number) {
	caught = number;
	if (number == SIGSEGV) siglongjmp(recovery, 1);
}

static void host(void) {
	const int signals[] = {SIGUSR1, SIGTERM, SIGINT, SIGPIPE};
	for (int i = 0; i < 4; i++) signal(signals[i], on_signal);
	signal(SIGSEGV, on_signal);
	setenv("COSMA_LOG", " On", 1);
	setenv("COSMA_DIM_THRESHOLD", "0", 1);
	feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
	check((product){'d', "NN", 30, 20, 10, 1, 1, 4, {2, 2}});
	expect(fegetexcept() == (FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW), "floating-point traps stay");
	fedisableexcept(FE_ALL_EXCEPT);
	for (int i = 0; i < 4; i++) expect(raise(signals[i]) == 0 && caught == signals[i], strsignal(signals[i]));
	if (!sigsetjmp(recovery, 1)) *(volatile int *)8 = 0;
	expect(caught == SIGSEGV, "the fault handler runs");
	MPI_Errhandler handler;
	MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
	expect(handler == MPI_ERRORS_ARE_FATAL, "the error handler stays");
}

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	const char *scenario = argv[1];
	product small = {'z', "NC", 30, 20, 10, 1 - 2 * I, 0.5, 4, {2, 2}, .at = {{1, 2}, {3, 4}, {5, 6}}};
	if (strcmp(scenario, "layouts") == 0) layouts();
	else if (strcmp(scenario, "types") == 0) types();
	else if (strcmp(scenario, "repetition") == 0) repetition();
	else if (strcmp(scenario, "host") == 0) host();
	else if (strcmp(scenario, "large") == 0) check((product){'z', "NN", 1750, 1750, 1750, 0, 2, 64, {1, 1}});
	else if (strcmp(scenario, "overlap") == 0) check((product){'d', "NN", 8, 8, 8, 1, 1, 3, {2, 2}, 16, .alias = 1});
	else if (strcmp(scenario, "outside") == 0) check((product){'d', "NN", 8, 8, 8, 1, 1, 3, {2, 2}, 16, {{0}, {9, 0}}});
	else {
		small.mistake = argc > 2 ? atof(argv[2]) : 0;
		check(small);
	}
	if (rank == 0) printf("Go is %s\n", dlopen("libgocosma.so", RTLD_LAZY | RTLD_NOLOAD) ? "loaded" : "not loaded");
	Cblacs_exit(0);
	return failures > 0;
}
