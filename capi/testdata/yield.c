// Preloaded into MPICH's ranks, which spin in UCX and never yield. With more
// ranks than cores, each message would otherwise cost a time slice.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>

unsigned ucp_worker_progress(void *worker) {
	static unsigned (*next)(void *);
	if (!next) next = dlsym(dlopen("libucp.so.0", RTLD_LAZY), "ucp_worker_progress");
	unsigned events = next(worker);
	if (events == 0) sched_yield();
	return events;
}
