package cpu

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/mem"
)

// threadControl sets a library's thread count for the length of each call. So
// the count holds on whichever OS thread runs the call, and a host program
// that shares the library finds its own count afterwards.
type threadControl struct {
	get       func() int      // nil if the library does not say
	swap      func(n int) int // sets the count and returns the old one; nil if it is not ours to set
	most      int             // the count that the library was built for, or 0
	perThread bool            // each OS thread has its own count
	onePool   bool            // threaded calls take turns on one pool
	buffer    int64           // address space that each thread must be able to map
	mirror    mirror

	mu       sync.Mutex
	left     sync.Cond // signalled when a call ends
	busy     int       // the threads of all calls in progress
	provided int       // the threads whose buffers are known to fit
	hosts    int       // the process-wide count before those calls
}

// mirror is a library's own copy of OpenMP's count, which each call overwrites.
// Its functions are nil if there is none.
type mirror struct {
	get func() int
	set func(int)
}

// counts is what a call found, and puts back.
type counts struct{ library, mirror int }

// openBLASBuffer returns what a thread's buffer, stack and malloc arena take of
// the limits. OpenBLAS retries for ever when it cannot map the first.
func openBLASBuffer() int64 {
	const bufferAndStack = 136 << 20
	const arena = 64 << 20
	if host.LimitsAddresses() {
		return bufferAndStack + arena
	}
	return bufferAndStack
}

func anySet(variables ...string) bool {
	return slices.ContainsFunc(variables, func(name string) bool { return os.Getenv(name) != "" })
}

// use takes a library's getter and setter, the latter only if the user has set
// none of its variables.
func (t *threadControl) use(get func() int, set func(int), variables ...string) {
	t.get = get
	if !anySet(variables...) {
		t.swap = func(n int) int {
			old := get()
			set(n)
			return old
		}
	}
}

func (t *threadControl) useOpenMP(sym symbols) {
	if sym.has("omp_set_num_threads") {
		t.use(sym("omp_get_max_threads").get, sym("omp_set_num_threads").set, "OMP_NUM_THREADS")
		t.perThread = true
	}
}

// effective returns the threads that run when n are asked for, or 0 if unknown.
func (t *threadControl) effective(n int) int {
	switch {
	case t.swap != nil && t.most > 0:
		return min(n, t.most)
	case t.swap != nil:
		return n
	case t.get != nil:
		return max(1, t.get())
	}
	return 0
}

// enter readies the current OS thread for a call on n threads.
func (t *threadControl) enter(n int) (before counts, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	err = t.provide(t.busy + n)
	for err != nil && t.busy > 0 {
		t.left.Wait() // for another call's buffers
		err = t.provide(t.busy + n)
	}
	if err != nil {
		return before, err
	}
	first := t.busy == 0
	t.busy += n
	if t.mirror.get != nil {
		before.mirror = t.mirror.get()
	}
	if t.swap == nil {
		return before, nil
	}
	if t.onePool && n > 1 { // the calls that wait for their turn lend their CPUs
		n = max(n, min(t.busy, runtime.NumCPU()))
	}
	before.library = t.swap(n)
	if first {
		t.hosts = before.library
	}
	return before, nil
}

// leave ends a call on n threads, and puts back the counts that enter found.
func (t *threadControl) leave(n int, before counts) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.left.Broadcast()
	t.busy -= n
	if t.mirror.get != nil && t.busy == 0 && t.mirror.get() != before.mirror {
		t.mirror.set(before.mirror)
	}
	switch {
	case t.swap == nil:
	case t.perThread:
		t.swap(before.library)
	case t.busy == 0:
		t.swap(t.hosts)
	}
}

// mayLackBuffers reports whether a limit could still deny some threads their buffers.
func (t *threadControl) mayLackBuffers(threads int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.unmapped(threads) > 0 && host.AddressSpace() > 0
}

// provide fails unless there is room for the buffers of some threads.
func (t *threadControl) provide(threads int) error {
	if t.unmapped(threads) == 0 {
		return nil
	}
	err := t.checkRoom(threads)
	if err == nil {
		t.provided = threads
	}
	return err
}

// unmapped returns the address space that so many threads have yet to take.
func (t *threadControl) unmapped(threads int) int64 {
	return int64(max(0, threads-t.provided)) * t.buffer
}

func (t *threadControl) checkRoom(threads int) error {
	need := t.unmapped(threads)
	left := host.AddressSpace()
	if left == 0 || need <= left {
		return nil
	}
	cure := "raise it"
	if threads > 1 {
		cure += ", or set OMP_NUM_THREADS=1"
	}
	return fmt.Errorf("%w: OpenBLAS needs %s of address space for its buffers, but ulimit -v or -d leaves %s: %s",
		mem.ErrExhausted, mem.Format(need), mem.Format(left), cure)
}
