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

// Signals. Go blocks the first two of these on request, and the others never.

static int handled_signal(int i) { return (int[]){SIGALRM, SIGUSR1, SIGCHLD, SIGPROF, SIGURG, SIGPIPE, SIGRTMIN}[i]; }
enum { HANDLED = 7 };

static char *stack_start;
static size_t stack_size;
static _Atomic int caught[NSIG], strays, storming;
static FILE *journal;
static thread_list hosts_threads; // the main one and MPI's

static void find_main_stack(void) {
	pthread_attr_t attributes;
	pthread_getattr_np(pthread_self(), &attributes);
	pthread_attr_getstack(&attributes, (void **)&stack_start, &stack_size);
}

static void on_signal(int number) {
	volatile char checkpoint[256 << 10];
	char *here = (char *)checkpoint;
	int on_main_stack = here >= stack_start && here < stack_start + stack_size;
	if (gettid() == getpid() ? !on_main_stack : !is_listed(&hosts_threads, gettid())) strays++;
	for (size_t i = 0; i < sizeof checkpoint; i += 512) checkpoint[i] = number;
	if (number == SIGALRM) fprintf(journal, "alarm %d at %f\n", caught[number], 1.5);
	caught[number]++;
}

static void mask_handled(int how) {
	sigset_t set;
	sigemptyset(&set);
	for (int i = 0; i < HANDLED; i++) sigaddset(&set, handled_signal(i));
	pthread_sigmask(how, &set, NULL);
}

static void *storm(void *unused) {
	for (int i = 0; storming; i++) {
		kill(getpid(), handled_signal(i % HANDLED));
		usleep(200);
	}
	return NULL;
}

static void start_timer(int microseconds) {
	struct timeval period = {.tv_usec = microseconds};
	setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
}

// Handlers that are installed after the first call run during many more.
static void late_handlers(void) {
	problem x = set_up(cube('d', 16));
	multiply(&x);
	for (int i = 0; i < HANDLED; i++) signal(handled_signal(i), on_signal);
	pthread_t sender;
	storming = 1;
	mask_handled(SIG_BLOCK);
	pthread_create(&sender, NULL, storm, NULL);
	mask_handled(SIG_UNBLOCK);
	start_timer(5000);
	for (int enough = 0; !enough;) {
		for (int call = 0; call < 200; call++) multiply(&x);
		enough = 1;
		for (int i = 0; i < HANDLED; i++) enough &= caught[handled_signal(i)] >= 20;
		MPI_Allreduce(MPI_IN_PLACE, &enough, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
	}
	start_timer(0);
	storming = 0;
	pthread_join(sender, NULL);
	verify(&x);
	expect(strays == 0, "handlers run on the host's own threads and stacks");
}

// A signal that the host blocks stays pending until the host takes it.
static void awaited_signals(void) {
	mask_handled(SIG_BLOCK);
	check(cube('d', 16));
	for (int i = 0; i < HANDLED; i++) {
		sigset_t one;
		sigemptyset(&one);
		sigaddset(&one, handled_signal(i));
		kill(getpid(), handled_signal(i));
		check(cube('d', 16));
		expect(sigtimedwait(&one, NULL, &(struct timespec){0}) == handled_signal(i), strsignal(handled_signal(i)));
	}
}

static pid_t peer;
static void release_peer(int number) { kill(peer, SIGUSR1); }

// On two ranks: the second joins a call only once a handler has run on the first, which waits in it.
static void signal_while_waiting(void) {
	problem x = set_up(cube('d', 16));
	multiply(&x);
	signal(SIGUSR1, on_signal);
	peer = getpid();
	MPI_Bcast(&peer, 1, MPI_INT, 1, MPI_COMM_WORLD);
	if (rank == 0) {
		signal(SIGALRM, release_peer);
		ualarm(50000, 0);
	}
	while (rank == 1 && !caught[SIGUSR1]) usleep(1000);
	multiply(&x);
	verify(&x);
}

static sigjmp_buf escape;
static void jump_out(int number) { siglongjmp(escape, 1); }

// On one rank: a handler abandons a long call.
static void abandoned(void) {
	problem small = set_up(cube('d', 16));
	problem large = set_up(cube('d', 1400));
	multiply(&large);
	signal(SIGALRM, jump_out);
	if (sigsetjmp(escape, 1) == 0) {
		ualarm(5000, 0);
		for (;;) multiply(&large);
	}
	multiply(&small);
	verify(&small);
}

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

// Limits.

// Grows until only some MiB of the address space are left.
static void grow(int left) {
	void *spare = mmap(NULL, (size_t)left << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (size_t size = 1 << 30; size >= 1 << 20; size /= 2)
		while (mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {}
	munmap(spare, (size_t)left << 20);
}

static void grown(int left) {
	check(cube('d', 16));
	product p = cube('z', 600);
	p.beta = 1;
	problem x = set_up(p);
	grow(left);
	multiply(&x);
	verify(&x);
}

// There are enough calls for Go to collect its garbage many times.
static void grown_for_long(int left) {
	problem x = set_up(cube('d', 16));
	multiply(&x);
	grow(left);
	for (int call = 0; call < 10000; call++) multiply(&x);
	verify(&x);
}

// On one rank: there is room for two more threads.
static void few_threads(void) {
	enum { UNUSED_USER = 54321 }; // the limit does not hold for root
	rlim_t most = list_threads().count + 2;
	setrlimit(RLIMIT_NPROC, &(struct rlimit){most, most});
	int is_root = getuid() == 0;
	if (is_root) expect(setresuid(UNUSED_USER, UNUSED_USER, 0) == 0, "another user");
	check(cube('d', 16));
	if (is_root) expect(setresuid(0, 0, 0) == 0, "root again");
}

static void small_files(void) {
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096});
	product p = cube('d', 600);
	p.beta = 1;
	check(p);
}

// GPUs, through the driver alone.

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
