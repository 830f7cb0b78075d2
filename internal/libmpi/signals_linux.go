package libmpi

/*
#include <signal.h>

static void *handler_of(struct sigaction *a) { return (void *)a->sa_handler; }

static void move_to_signal_stack(int sig) {
	struct sigaction a;
	if (sigaction(sig, 0, &a) != 0) return;
	int has_handler = a.sa_handler != SIG_DFL && a.sa_handler != SIG_IGN;
	if (has_handler && !(a.sa_flags & SA_ONSTACK)) {
		a.sa_flags |= SA_ONSTACK;
		sigaction(sig, &a, 0);
	}
}
*/
import "C"

import (
	"strings"

	"github.com/gocosma/gocosma/internal/dl"
)

// goSignals are those that Go turns into panics or needs for itself, and those
// that programs catch in order to clean up. MPI may keep any other.
var goSignals = [...]C.int{
	C.SIGSEGV, C.SIGBUS, C.SIGFPE, C.SIGILL, C.SIGABRT, C.SIGPIPE, C.SIGURG, C.SIGPROF,
	C.SIGHUP, C.SIGINT, C.SIGQUIT, C.SIGTERM,
}

type handlers [len(goSignals)]C.struct_sigaction

func currentHandlers() *handlers {
	h := new(handlers)
	for i, sig := range goSignals {
		C.sigaction(sig, nil, &h[i])
	}
	return h
}

// guardSignals returns a function that undoes what MPI does to the handlers meanwhile.
func guardSignals() (restore func()) {
	before := currentHandlers()
	return func() {
		for i, sig := range goSignals {
			C.sigaction(sig, &before[i], nil)
		}
		reclaimSignals()
	}
}

var handlersAtStart = currentHandlers()

// reclaimSignals repairs the handlers of an MPI that someone else started. The
// host's own must stay, so only those of UCX are removed, which end the process
// on a fault that Go would recover from. The others move to the alternate
// stack, since a goroutine's is too small for them.
func reclaimSignals() {
	now := currentHandlers()
	for i, sig := range goSignals {
		owner := dl.PathOf(C.handler_of(&now[i]))
		if strings.Contains(owner, "libucs.") {
			C.sigaction(sig, &handlersAtStart[i], nil)
		}
	}
	for sig := C.int(1); sig < C.NSIG; sig++ {
		C.move_to_signal_stack(sig)
	}
}
