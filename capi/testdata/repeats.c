// Repeats products under the clock of stopwatch.c. Each argument is a series of
// calls on a new grid of one row. For each, every rank that calls prints its
// reductions, and a letter for each call: S for ScaLAPACK, E for the engine.
#include "checker.h"
#include "stopwatch.h"

#include <dlfcn.h>

static void run_series(int number, const char *text, int ranks) {
	int size, block, calls, callers, stock_ms, engine_ms, stumble_ms;
	const char *format = "size=%d,block=%d,calls=%d,callers=%d,stock=%d,engine=%d,stumble=%d";
	expect(sscanf(text, format, &size, &block, &calls, &callers, &stock_ms, &engine_ms, &stumble_ms) == 7, text);
	// Only the last caller takes that long, so the others would decide otherwise if left alone.
	int scale = rank == callers - 1 ? 1000 : 1;
	stopwatch = (struct stopwatch){.stock_microseconds = scale * stock_ms};
	problem x = set_up((product){.type = 'z', .ops = "NN", .m = size, .n = size, .k = size, .alpha = 1, .block = block, .grid = {1, ranks}, .skip = 96});
	if (rank < callers) {
		char paths[calls + 1];
		int kept = 0;
		for (int i = 0; i < calls; i++) {
			stopwatch.engine_microseconds = scale * (engine_ms + (kept == 1 ? stumble_ms : 0));
			int before = stopwatch.forwarded;
			multiply(&x);
			paths[i] = stopwatch.forwarded > before ? 'S' : 'E';
			kept += paths[i] == 'E';
		}
		paths[calls] = 0;
		verify(&x);
		printf("series %d: %d reductions, %s\n", number, stopwatch.reductions, paths);
		fflush(stdout);
	}
	tear_down(&x);
}

int main(int argc, char **argv) {
	int ranks;
	MPI_Init(&argc, &argv);
	static char buffer[1 << 12]; // so that a line is one write
	setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (int i = 1; i < argc; i++) run_series(i - 1, argv[i], ranks);
	if (dlopen("libgocosma.so", RTLD_LAZY | RTLD_NOLOAD)) printf("Go is loaded\n");
	Cblacs_exit(0);
	return failures > 0;
}
