// The scenarios of host.c that have signals.

// Go blocks the first two of these on request, and the others never.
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
		ualarm(20000, 0);
		for (;;) multiply(&large);
	}
	multiply(&small);
	verify(&small);
}
