// Checks gocosma.h. The arguments name scenarios, which run in turn.
#define _GNU_SOURCE
#include <gocosma.h> // first, to show that it needs no other header

#include <complex.h>
#include <cosma.h>
#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "checks.h"
#include "device.h"
#include "matrices.h"
#include "results.h"
#include "mistakes.h"

static void on_device(void) {
	make_first_gpu_current();
	every_form(GOCOSMA_DEVICE);
	wrong_memory();
}

static void run(const char *scenario) {
#define IS(name) (strcmp(scenario, name) == 0)
	if (IS("host")) every_form(GOCOSMA_HOST);
	else if (IS("device")) on_device();
	else if (IS("spoiled")) spoiled();
	else if (IS("contexts")) several_contexts();
	else if (IS("threads")) threads();
	else if (IS("mistakes")) mistakes();
	else if (IS("desertion")) desertion();
	else if (IS("without-engine")) without_engine();
	else if (IS("version")) printf("version %s\n", gocosma_version());
	else expect(0, "a known scenario");
}

int main(int argc, char **argv) {
	if (strcmp(argv[1], "outside-mpi") == 0) {
		outside_mpi();
		return failures > 0;
	}
	int level;
	if (strcmp(argv[1], "threads") == 0) MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
	else MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
	for (int i = 1; i < argc; i++) run(argv[i]);
	MPI_Finalize();
	return failures > 0;
}
