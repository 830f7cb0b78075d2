// Preloaded into an MPICH job that has more ranks than cores, so that a rank
// which waits leaves its core to the others. Each message would otherwise cost
// a time slice.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// MPICH's ranks spin in UCX and never yield.
unsigned ucp_worker_progress(void *worker) {
	static unsigned (*next)(void *);
	if (!next) next = dlsym(dlopen("libucp.so.0", RTLD_LAZY), "ucp_worker_progress");
	unsigned events = next(worker);
	if (events == 0) sched_yield();
	return events;
}

// MPICH's launcher calls setsid for each rank. Linux's autogroups then
// schedule each apart, and a yield reaches no other rank. A process group is
// all that the launcher needs, to signal a rank and its children.
pid_t setsid(void) {
	if (strcmp(program_invocation_short_name, "hydra_pmi_proxy") != 0) return syscall(SYS_setsid);
	return setpgid(0, 0) == 0 ? getpid() : -1;
}
