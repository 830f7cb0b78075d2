// The scenarios of host.c that run into a limit.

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
