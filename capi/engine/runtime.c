// The Go runtime, kept from the host's signals. The linker sends its calls of
// sigaction and pthread_create here, and nobody else's.
//
// A handler of the host's would overflow a goroutine's stack, and would race with
// the host if it ran on another thread. So Go gets no signals at all: its threads
// block every one, and it installs no handlers. It needs none, since the build
// turns off preemption by signal.
#include "guest.h"

#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>
#include <ucontext.h>

int __real_sigaction(int number, const struct sigaction *action, struct sigaction *old);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument);

// Go would take five signals, and move the host's handlers of all others to a small stack.
int __wrap_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
	if (old) *old = (struct sigaction){.sa_handler = SIG_DFL};
	return 0;
}

sigset_t block_signals(void) {
	sigset_t all, old;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	return old;
}

// Flushing to zero stays as it is, since a host that asks for it has subnormal data.
void set_floating_point_aside(fenv_t *hosts) {
	feholdexcept(hosts);
	fesetround(FE_TONEAREST);
}

// The host's action for SIGSTKFLT. Its address marks the signals that are ours.
static struct sigaction hosts_action;

static void pass_to_host(int number, siginfo_t *info, void *context) {
	if (hosts_action.sa_handler == SIG_DFL || hosts_action.sa_handler == SIG_IGN) return;
	if (hosts_action.sa_flags & SA_SIGINFO) hosts_action.sa_sigaction(number, info, context);
	else hosts_action.sa_handler(number);
}

// The mask that a handler leaves in its context is the thread's when it returns.
static void block_on_return(int number, siginfo_t *info, void *context) {
	if (info->si_code != SI_QUEUE || info->si_value.sival_ptr != &hosts_action) {
		pass_to_host(number, info, context);
		return;
	}
	for (int other = 1; other < NSIG; other++) sigaddset(&((ucontext_t *)context)->uc_sigmask, other);
}

// Go unblocks SIGCHLD, SIGPROF, SIGRTMIN and the faults on every thread that it
// takes, by a system call of its own. Among them is SIGSTKFLT, which Linux never
// sends. We leave one pending, whose handler blocks everything again. No other
// signal gets in between, because a thread's own come before the process's.
void keep_signals_blocked(void) {
	struct sigaction action = {.sa_sigaction = block_on_return, .sa_flags = SA_SIGINFO};
	sigfillset(&action.sa_mask);
	struct sigaction old;
	__real_sigaction(SIGSTKFLT, &action, &old);
	if (old.sa_sigaction != block_on_return) hosts_action = old;
	pthread_sigqueue(pthread_self(), SIGSTKFLT, (union sigval){.sival_ptr = &hosts_action});
}

typedef struct {
	void *(*run)(void *);
	void *argument;
	cpu_set_t cpus;
} go_thread;

// Undoes what a thread inherits from one of the host's, and hands it to Go.
static void *start_go_thread(void *allocated) {
	go_thread thread = *(go_thread *)allocated;
	free(allocated);
	fenv_t inherited;
	set_floating_point_aside(&inherited);
	sched_setaffinity(0, sizeof thread.cpus, &thread.cpus);
	keep_signals_blocked();
	return thread.run(thread.argument);
}

int __wrap_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*run)(void *), void *argument) {
	go_thread *thread = malloc(sizeof *thread);
	if (!thread) return EAGAIN;
	*thread = (go_thread){.run = run, .argument = argument, .cpus = rank_cpus()};
	sigset_t mask = block_signals();
	int error = __real_pthread_create(id, attributes, start_go_thread, thread);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	if (error) free(thread);
	return error;
}
