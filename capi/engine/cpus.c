// A rank's CPUs. The thread that calls us may be bound to one of them, as OpenMP
// binds the main thread before main begins. So they include those to which the
// program has bound its other threads, and those on which OpenMP will put them.
#include "guest.h"

#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static cpu_set_t cpus;

static void add_main_thread(void) {
	cpu_set_t own;
	if (sched_getaffinity(getpid(), sizeof own, &own) == 0) CPU_OR(&cpus, &cpus, &own);
}

// A thread that may run on the caller's CPUs too says nothing: MPI's own may have
// started before the rank was bound.
static void add_if_apart(pid_t thread, const cpu_set_t *callers) {
	cpu_set_t own, common;
	if (sched_getaffinity(thread, sizeof own, &own) != 0) return;
	CPU_AND(&common, &own, callers);
	if (CPU_COUNT(&common) == 0) CPU_OR(&cpus, &cpus, &own);
}

static void add_other_threads(const cpu_set_t *callers) {
	DIR *threads = opendir("/proc/self/task");
	if (!threads) return;
	for (struct dirent *entry = readdir(threads); entry; entry = readdir(threads)) {
		pid_t thread = atoi(entry->d_name);
		// A /proc from outside a container has other numbers for them.
		int is_ours = syscall(SYS_tgkill, getpid(), thread, 0) == 0;
		if (is_ours) add_if_apart(thread, callers);
	}
	closedir(threads);
}

static void add_openmp_places(void *runtime) {
	int (*count_places)(void) = dlsym(runtime, "omp_get_num_places");
	int (*count_cpus)(int place) = dlsym(runtime, "omp_get_place_num_procs");
	void (*list_cpus)(int place, int *cpus) = dlsym(runtime, "omp_get_place_proc_ids");
	if (!count_places || !count_cpus || !list_cpus) return;
	for (int place = 0; place < count_places(); place++) {
		int count = count_cpus(place);
		int list[count + 1];
		list_cpus(place, list);
		for (int i = 0; i < count; i++) CPU_SET(list[i], &cpus);
	}
}

static void find_cpus(void) {
	// An interpreter loads its OpenMP privately, where only its name finds it.
	static const char *const runtimes[] = {"libgomp.so.1", "libomp.so", "libomp.so.5", "libiomp5.so"};
	cpu_set_t callers;
	sched_getaffinity(0, sizeof callers, &callers);
	cpus = callers;
	add_main_thread();
	add_other_threads(&callers);
	add_openmp_places(RTLD_DEFAULT);
	for (size_t i = 0; i < sizeof runtimes / sizeof *runtimes; i++) {
		void *runtime = dlopen(runtimes[i], RTLD_LAZY | RTLD_NOLOAD);
		if (!runtime) continue;
		add_openmp_places(runtime);
		dlclose(runtime);
	}
	sched_setaffinity(0, sizeof callers, &callers); // LLVM's OpenMP binds the first thread that asks it
}

cpu_set_t rank_cpus(void) {
	static pthread_once_t found = PTHREAD_ONCE_INIT;
	pthread_once(&found, find_cpus);
	return cpus;
}
