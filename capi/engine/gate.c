// The way in and out of Go, for a thread of the host's. It leaves with the signal
// mask, alternate stack, affinity and floating-point environment that it came with.
#include "_cgo_export.h"
#include "guest.h"

#include <fenv.h>
#include <pthread.h>
#include <sys/resource.h>

typedef struct {
	sigset_t mask;
	cpu_set_t cpus;
	fenv_t floating_point;
} host_state;

// What this thread was like when its call began, or NULL if it is in none.
static _Thread_local const host_state *caller;

static int orphaned;
static struct rlimit open_files;

static void note_fork(void) { orphaned = 1; }

// This runs before the Go runtime's own constructor.
__attribute__((constructor(101))) static void before_go(void) {
	getrlimit(RLIMIT_NOFILE, &open_files);
	pthread_atfork(NULL, NULL, note_fork);
}

// Go raises the limit as it starts, which breaks a host that uses select.
static void restore_open_files(void) { setrlimit(RLIMIT_NOFILE, &open_files); }

// At a thread's first call Go changes its mask and gives it an alternate stack,
// both for good. An empty call gets that over with.
static void introduce_thread(void) {
	static _Thread_local int introduced;
	static pthread_once_t started = PTHREAD_ONCE_INIT;
	if (introduced) return;
	introduced = 1;
	stack_t alternate_stack;
	sigaltstack(NULL, &alternate_stack);
	keep_signals_blocked();
	go_introduce();
	sigaltstack(&alternate_stack, NULL);
	pthread_once(&started, restore_open_files);
}

static void enter(host_state *host) {
	host->mask = block_signals();
	sched_getaffinity(0, sizeof host->cpus, &host->cpus);
	set_floating_point_aside(&host->floating_point);
	introduce_thread();
	caller = host;
}

static void leave(const host_state *host) {
	caller = NULL;
	fesetenv(&host->floating_point);
	cpu_set_t cpus; // which a BLAS's OpenMP may have changed
	if (sched_getaffinity(0, sizeof cpus, &cpus) == 0 && !CPU_EQUAL(&cpus, &host->cpus)) sched_setaffinity(0, sizeof cpus, &host->cpus);
	pthread_sigmask(SIG_SETMASK, &host->mask, NULL);
}

void signal_gate(int open) {
	if (!caller) return;
	if (open) pthread_sigmask(SIG_SETMASK, &caller->mask, NULL);
	else block_signals();
}

static const char *obstacle(void) {
	if (orphaned) return "this process was forked after its first product, and the engine's threads do not survive a fork";
	if (caller) return "a signal handler has interrupted an earlier product, and has not returned to it";
	return NULL;
}

static const char *mpi_obstacle;

static void join_once(void) {
	host_state host;
	enter(&host);
	mpi_obstacle = go_join();
	leave(&host);
}

static const char *join(void) {
	static pthread_once_t joined = PTHREAD_ONCE_INIT;
	pthread_once(&joined, join_once);
	return mpi_obstacle;
}

static int pblas(pblas_call *call, MPI_Comm comm, latitude allowed) {
	host_state host;
	enter(&host);
	int computed = go_pblas(call, comm, allowed);
	leave(&host);
	return computed;
}

static void multiply(layout_call *call) {
	host_state host;
	enter(&host);
	go_multiply(call);
	leave(&host);
}

static void release(void) {
	host_state host;
	enter(&host);
	go_release();
	leave(&host);
}

static gocosma_status answer(api_request *request) {
	host_state host;
	enter(&host);
	gocosma_status status = go_answer(request);
	leave(&host);
	return status;
}

const engine gocosma_engine = {
	.obstacle = obstacle,
	.join = join,
	.pblas = pblas,
	.multiply = multiply,
	.release = release,
	.emulation = emulation_text,
	.answer = answer,
};
