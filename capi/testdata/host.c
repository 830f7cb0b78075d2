// A program that does what real ones do around p?gemm. The first argument names
// a scenario, which takes any number of ranks unless it says otherwise.
#include "checker.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static int ranks;

// Returns a product on all ranks. With beta = 0, it can be repeated.
static product cube(char type, int side) {
	return (product){type, "NN", side, side, side, 1, 0, 8, {1, ranks}, .skip = side > 64 ? 7 * side : 0};
}

// Returns a product on a grid of this rank alone. Making grids takes all ranks.
static problem own_cube(int side) {
	problem own;
	for (int owner = 0; owner < ranks; owner++) {
		product p = cube('d', side);
		p.grid[1] = 1;
		p.map[0] = owner;
		problem x = set_up(p);
		if (owner == rank) own = x;
	}
	return own;
}

typedef struct {
	pid_t ids[256];
	int count;
} thread_list;

static thread_list list_threads(void) {
	thread_list list = {.count = 0};
	DIR *threads = opendir("/proc/self/task");
	for (struct dirent *entry; (entry = readdir(threads));)
		if (atoi(entry->d_name) > 0) list.ids[list.count++] = atoi(entry->d_name);
	closedir(threads);
	return list;
}

static int is_listed(const thread_list *list, pid_t thread) {
	for (int i = 0; i < list->count; i++)
		if (list->ids[i] == thread) return 1;
	return 0;
}

#include "host_gpus.h"
#include "host_limits.h"
#include "host_signals.h"

// What a call must leave as it was.

typedef struct {
	sigset_t mask;
	stack_t alternate_stack;
	cpu_set_t cpus;
	struct { void *handler; int flags; } actions[NSIG];
	struct rlimit open_files;
	int blas_threads, openmp_threads;
} host_state;

static int ask(const char *function) {
	int (*get)(void) = dlsym(RTLD_DEFAULT, function);
	return get ? get() : 0;
}

static void read_state(host_state *s) {
	memset(s, 0, sizeof *s);
	pthread_sigmask(SIG_BLOCK, NULL, &s->mask);
	sigaltstack(NULL, &s->alternate_stack);
	sched_getaffinity(0, sizeof s->cpus, &s->cpus);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;
		if (number == SIGSTKFLT || sigaction(number, NULL, &action) != 0) continue;
		s->actions[number].handler = action.sa_handler;
		s->actions[number].flags = action.sa_flags;
	}
	getrlimit(RLIMIT_NOFILE, &s->open_files);
	s->blas_threads = ask("openblas_get_num_threads");
	s->openmp_threads = ask("omp_get_max_threads");
}

static void check_leaves_state(problem *x) {
	host_state before, after;
	read_state(&before);
	multiply(x);
	read_state(&after);
	verify(x);
#define SAME(field) expect(memcmp(&before.field, &after.field, sizeof before.field) == 0, #field " stays")
	SAME(mask);
	SAME(alternate_stack);
	SAME(cpus);
	SAME(actions);
	SAME(open_files);
	SAME(blas_threads);
	SAME(openmp_threads);
}

static void *call_from_a_thread(void *x) {
	static char stack[1 << 16];
	sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
	mask_handled(SIG_BLOCK);
	check_leaves_state(x);
	return NULL;
}

// A large handler, installed at the start, is raised between two calls.
static void state(void) {
	struct rlimit files;
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = 512;
	setrlimit(RLIMIT_NOFILE, &files);
	void (*set_blas_threads)(int) = dlsym(RTLD_DEFAULT, "openblas_set_num_threads");
	if (set_blas_threads) set_blas_threads(3);
	signal(SIGUSR1, on_signal);
	signal(SIGSTKFLT, on_signal);
	problem x = set_up(cube('d', 300));
	check_leaves_state(&x);
	raise(SIGUSR1);
	expect(caught[SIGUSR1] == 1 && strays == 0, "the handler runs on the thread's own stack");
	raise(SIGSTKFLT);
	expect(caught[SIGSTKFLT] == 1, "the signal that the engine borrows still reaches the host");
	check_leaves_state(&x);

	pthread_t thread;
	pthread_create(&thread, NULL, call_from_a_thread, &x);
	pthread_join(thread, NULL);
}

// Prints the CPUs of the calling thread, and the fewest of any that the call started.
static void cpus(void) {
	problem x = set_up(cube('d', 300));
	thread_list before = list_threads();
	check_leaves_state(&x);
	thread_list after = list_threads();
	int fewest = CPU_SETSIZE;
	cpu_set_t set;
	for (int i = 0; i < after.count; i++) {
		if (is_listed(&before, after.ids[i]) || sched_getaffinity(after.ids[i], sizeof set, &set) != 0) continue;
		if (CPU_COUNT(&set) < fewest) fewest = CPU_COUNT(&set);
	}
	sched_getaffinity(0, sizeof set, &set);
	printf("the caller has %d CPUs, and new threads %d\n", CPU_COUNT(&set), fewest);
}

// The rank binds itself to one CPU, after MPI has started its threads.
static void self_bound(void) {
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof one, &one);
	cpus();
}

static void rounding(void) {
	check(cube('d', 16));
	fesetround(FE_UPWARD);
	check(cube('d', 16));
	expect(fegetround() == FE_UPWARD, "the rounding mode stays");
}

static void forked(void) {
	problem x = own_cube(16);
	multiply(&x);
	fflush(stdout);
	pid_t child = fork();
	if (child == 0) {
		alarm(20); // against a hang
		store('d', x.c.data, 0, NAN);
		for (int call = 0; call < 1000; call++) multiply(&x);
		verify(&x);
		fflush(stdout);
		_exit(failures > 0);
	}
	int status;
	waitpid(child, &status, 0);
	printf("the child ended with %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -1);
	multiply(&x);
	verify(&x);
}

// Two threads have a grid each on the same ranks, and problems of one shape.
static void crossing(void) {
	problem x[2];
	for (int thread = 0; thread < 2; thread++) {
		product p = cube('d', 16);
		p.salt = thread;
		x[thread] = set_up(p);
	}
#pragma omp parallel for num_threads(2)
	for (int thread = 0; thread < 2; thread++)
		for (int call = 0; call < 100; call++) {
			store('d', x[thread].c.data, 0, NAN);
			if ((call + rank + thread) % 3 == 0) usleep(100);
			multiply(&x[thread]);
			verify(&x[thread]);
		}
	// Rank 0 begins the first call early, but the others make it only after the second.
#pragma omp parallel for num_threads(2) if (rank == 0)
	for (int turn = 0; turn < 2; turn++) {
		if (rank == 0 && turn == 0) usleep(20000);
		multiply(&x[1 - turn]);
	}
}

int main(int argc, char **argv) {
	const char *scenario = argv[1];
	int number = argc > 2 ? atoi(argv[2]) : 0, level;
#define IS(name) (strcmp(scenario, name) == 0)
	// In these, no signal may go to one of MPI's threads.
	if (IS("awaited-signals") || IS("signal-while-waiting") || IS("abandoned")) mask_handled(SIG_BLOCK);
	MPI_Init_thread(&argc, &argv, IS("crossing") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED, &level);
	mask_handled(SIG_UNBLOCK);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	find_main_stack();
	hosts_threads = list_threads();
	journal = fopen("/dev/null", "w");

	if (IS("late-handlers")) late_handlers();
	else if (IS("awaited-signals")) awaited_signals();
	else if (IS("signal-while-waiting")) signal_while_waiting();
	else if (IS("abandoned")) abandoned();
	else if (IS("state")) state();
	else if (IS("cpus")) cpus();
	else if (IS("self-bound")) self_bound();
	else if (IS("rounding")) rounding();
	else if (IS("few-threads")) few_threads();
	else if (IS("small-files")) small_files();
	else if (IS("fork")) forked();
	else if (IS("crossing")) crossing();
	else if (IS("grown")) grown(number);
	else if (IS("grown-for-long")) grown_for_long(number);
	else if (IS("groups")) groups(number);
	else if (IS("full-gpu")) full_gpu(number);
	else if (IS("cube")) check(cube('z', number));
	else expect(0, "a known scenario");
	Cblacs_exit(0);
	return failures > 0;
}
