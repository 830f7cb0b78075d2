// Counting failed expectations.

static int world_rank;
static _Atomic int failures;

static void expect(int holds, const char *what) {
	if (!holds && failures++ < 10) printf("FAILED on rank %d: %s\n", world_rank, what);
}

static void expect_status(gocosma_status got, gocosma_status want, const char *part_of_message, const char *call) {
	int is_named = want == GOCOSMA_SUCCESS || strstr(gocosma_last_error(), part_of_message);
	char what[2048];
	snprintf(what, sizeof what, "%s gave %d, and the last error is \"%s\"; want %d and \"%s\"", call, got, gocosma_last_error(), want, part_of_message);
	expect(got == want && is_named, what);
}

#define SUCCEEDS(call) expect_status(call, GOCOSMA_SUCCESS, "", #call)
#define FAILS(status, part_of_message, call) expect_status(call, status, part_of_message, #call)
#define IS_REFUSED(part_of_message, call) FAILS(GOCOSMA_BAD_ARGUMENT, part_of_message, call)
