package libmpi

import (
	"errors"
	"runtime"
	"time"
	"unsafe"

	"github.com/gocosma/gocosma/internal/wire"
)

// link is a wire.Link on a private communicator. Its requests are MPI's own handles.
type link struct {
	lib        *Library
	comm       handle // 0 once closed
	rank, size int
	inFlight   int // messages that were posted and have not completed
}

// Open returns a link on a duplicate of c whose errors return. It is collective.
func (c Comm) Open(watch wire.Watch) (wire.Link, error) {
	// MPI may write the duplicate's handle at any time until the request completes.
	// So out is pinned, and for good if the wait fails. Memory that could be refused
	// would not do: the other ranks would wait for this one, and nothing could tell them.
	out := new(handle)
	pinner := new(runtime.Pinner)
	pinner.Pin(out)
	request, err := withComm(c, func(comm handle) (handle, error) {
		return query[handle]("MPI_Comm_idup", comm, uintptr(unsafe.Pointer(out)))
	})
	if err == nil {
		err = c.await(request, "all ranks of the communicator to create their context, or make their first collective call", func() wire.Watch { return watch })
	}
	if err != nil {
		abandoned.Store(pinner, true)
		return nil, err
	}
	pinner.Unpin()
	l := &link{lib: c.lib, comm: *out, rank: c.Rank, size: c.Size}
	return whileRunning(func() (wire.Link, error) {
		return l, call("MPI_Comm_set_errhandler", l.comm, l.lib.abi.errorsReturn)
	})
}

func (l *link) Rank() int                 { return l.rank }
func (l *link) Size() int                 { return l.size }
func (l *link) Idle(nap, _ time.Duration) { idle(nap) }

func (l *link) Info() wire.Info {
	return wire.Info{
		Name:          l.lib.vendor,
		DeviceAware:   l.lib.device.aware,
		DeviceUnaware: l.lib.device.whyNot,
		HostRank:      l.lib.onHost.rank,
		HostRanks:     l.lib.onHost.ranks,
	}
}

func (l *link) Send(peer, tag int, b wire.Buffer) (wire.Request, error) {
	return l.post("MPI_Isend", l.lib.hot.isend, peer, tag, b)
}

func (l *link) Recv(peer, tag int, b wire.Buffer) (wire.Request, error) {
	return l.post("MPI_Irecv", l.lib.hot.irecv, peer, tag, b)
}

var errClosed = errors.New("the MPI link is closed")

func (l *link) post(name string, function uintptr, peer, tag int, b wire.Buffer) (wire.Request, error) {
	if l.comm == 0 {
		return 0, errClosed
	}
	count, datatype := l.lib.types.describe(b.Count, b.Kind)
	mu.Lock()
	defer mu.Unlock()
	request, code := l.lib.post(function, uintptr(b.Ptr), count, datatype, peer, tag, l.comm)
	l.inFlight++
	return wire.Request(request), failure(name, code)
}

func (l *link) Test(r wire.Request) (bool, error) {
	mu.Lock()
	defer mu.Unlock()
	done, code := l.lib.test(handle(r))
	if done && code == 0 {
		l.inFlight--
	}
	return done, failure("MPI_Test", code)
}

func (l *link) Probe(tag int) (int, error) {
	if l.comm == 0 {
		return -1, errClosed
	}
	mu.Lock()
	defer mu.Unlock()
	peer, code := l.lib.probe(tag, l.comm)
	return peer, failure("MPI_Iprobe", code)
}

// Close keeps the communicator if messages failed or were abandoned. MPI would
// give its identity to a later one, which their counterparts could then reach.
func (l *link) Close() error {
	mu.Lock()
	defer mu.Unlock()
	comm := l.comm
	l.comm = 0
	if comm == 0 || l.inFlight > 0 || running() != nil {
		return nil
	}
	return free("MPI_Comm_free", comm)
}
