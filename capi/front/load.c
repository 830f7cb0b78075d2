// Loading the engine. The Go runtime ends the process when it cannot map memory
// or start a thread, so it is started, and entered, only where there is room for it.
#define _GNU_SOURCE
#include "engine.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

static const size_t MiB = 1 << 20;

// What the Go runtime maps, of the two kinds that have limits.
typedef struct {
	size_t addresses; // counted by ulimit -v
	size_t data;      // the writable part, which ulimit -d counts too
} footprint;

// Each thread has a stack, and malloc gives it a heap of its own.
static footprint with_threads(footprint base, size_t threads) {
	pthread_attr_t defaults;
	size_t stack;
	pthread_attr_init(&defaults);
	pthread_attr_getstacksize(&defaults, &stack);
	pthread_attr_destroy(&defaults);
	return (footprint){
		.addresses = base.addresses + threads * (stack + 64 * MiB),
		.data = base.data + threads * stack,
	};
}

// Go reserves the tables of its allocator and a first heap, and starts some threads.
static footprint to_start(void) { return with_threads((footprint){.addresses = 1200 * MiB, .data = 48 * MiB}, 5); }

// A call may grow the heap, and start another thread.
static footprint to_call(void) { return with_threads((footprint){.addresses = 64 * MiB, .data = 16 * MiB}, 1); }

// Says whether a limit, if there is one, leaves room for a mapping.
static int allows(int resource, size_t bytes, int protection) {
	struct rlimit limit;
	if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return 1;
	void *trial = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (trial == MAP_FAILED) return 0;
	munmap(trial, bytes);
	return 1;
}

// Returns NULL if the limits leave some multiple of a footprint, and else says which does not.
static const char *lack_of_room(footprint need, size_t multiple) {
	static _Thread_local char text[160];
	static const char format[] = "ulimit -%c leaves less than the %zu MiB that the engine asks for: raise the limit, or set it to unlimited";
	size_t addresses = multiple * need.addresses;
	size_t data = multiple * need.data;
	if (!allows(RLIMIT_AS, addresses, PROT_NONE)) {
		snprintf(text, sizeof text, format, 'v', addresses / MiB);
		return text;
	}
	if (!allows(RLIMIT_DATA, data, PROT_READ | PROT_WRITE)) {
		snprintf(text, sizeof text, format, 'd', data / MiB);
		return text;
	}
	return NULL;
}

static void *wait_for_lock(void *lock) {
	pthread_mutex_lock(lock);
	pthread_mutex_unlock(lock);
	return NULL;
}

// Says whether the process may have the threads that Go has after a few calls.
static int may_start_threads(void) {
	enum { NEEDED = 8 };
	pthread_t threads[NEEDED];
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	sigset_t all, hosts;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &hosts);
	pthread_mutex_lock(&lock);
	int started = 0;
	while (started < NEEDED && pthread_create(&threads[started], NULL, wait_for_lock, &lock) == 0) started++;
	pthread_mutex_unlock(&lock);
	for (int i = 0; i < started; i++) pthread_join(threads[i], NULL);
	pthread_sigmask(SIG_SETMASK, &hosts, NULL);
	return started == NEEDED;
}

#define ENGINE "libgocosma.so"

static const engine *_Atomic known_engine;

static const engine *open_engine(const char *path, int flags) {
	void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL | flags);
	if (library) known_engine = dlsym(library, "gocosma_engine");
	return known_engine;
}

const engine *loaded_engine(void) { return known_engine ? known_engine : open_engine(ENGINE, RTLD_NOLOAD); }

static char load_failure[1024];

static void load_engine(void) {
	if (open_engine("$ORIGIN/" ENGINE, 0)) return;
	snprintf(load_failure, sizeof load_failure, "cannot load the engine, which belongs beside this library: %s", dlerror());

	// This library may have been found through a link.
	Dl_info own;
	char own_file[PATH_MAX], beside[PATH_MAX];
	if (!dladdr(load_failure, &own) || !realpath(own.dli_fname, own_file)) return;
	snprintf(beside, sizeof beside, "%s/" ENGINE, dirname(own_file));
	open_engine(beside, 0);
}

static engine_access refusal(const char *obstacle) { return (engine_access){.obstacle = obstacle}; }

engine_access reach_engine(recourse if_refused) {
	// The runtime can never be unloaded, so it takes at most a quarter of what is left.
	enum { SHARE = 4 };
	static pthread_once_t loading = PTHREAD_ONCE_INIT;
	int has_alternative = if_refused == WITH_ALTERNATIVE;
	if (!loaded_engine()) {
		const char *lack = lack_of_room(to_start(), has_alternative ? SHARE : 1);
		if (lack) return refusal(lack);
		if (if_refused != WITHOUT_ALTERNATIVE && !may_start_threads()) return refusal("the engine cannot start its threads: raise ulimit -u, or the cgroup's pids.max");
		pthread_once(&loading, load_engine);
		if (!known_engine) return refusal(load_failure);
	}
	const char *obstacle = known_engine->obstacle();
	if (obstacle) return refusal(obstacle);
	const char *lack = has_alternative ? lack_of_room(to_call(), 1) : NULL;
	return lack ? refusal(lack) : (engine_access){.engine = known_engine};
}
