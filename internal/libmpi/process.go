package libmpi

import (
	"errors"
	"os"
	"runtime"
	"time"

	"github.com/gocosma/gocosma/internal/dl"
)

var (
	// ErrNotInitialized is the error of a call that comes before MPI_Init.
	ErrNotInitialized = errors.New("MPI is not initialised: call mpi.Init or MPI_Init first")
	// ErrFinalized is the error of a call that comes after MPI_Finalize.
	ErrFinalized = errors.New("MPI is already finalised: multiply and close contexts before mpi.Finalize or MPI_Finalize")
	// ErrAlone says that there is no MPI, and that no launcher expects one.
	ErrAlone = errors.New("there is no MPI and no launcher")
)

// process is MPI's one life in this process.
var process struct {
	lib      *Library
	ready    bool         // the library has been examined since MPI started
	refusal  error        // why it is unusable, for good
	finalize func() error // set while MPI runs because we started it
}

// Start returns the running MPI, which it loads and starts if the host has not.
func Start() (*Library, error) {
	mu.Lock()
	defer mu.Unlock()
	restoreSignals := guardSignals()
	defer restoreSignals()
	l := detectLauncher(os.Getenv)
	if process.lib == nil {
		lib, err := load(l)
		if errors.Is(err, errNotFound) && l.alone() {
			return nil, ErrAlone
		}
		if err != nil {
			return nil, err
		}
		process.lib = lib
	}
	if errors.Is(running(), ErrNotInitialized) {
		err := errors.Join(l.choosePMI(), process.lib.avoidGTLAbort(l))
		if err == nil {
			err = initialize()
		}
		if err != nil {
			return nil, err
		}
	}
	return join()
}

// Join returns the running MPI, and never starts one.
func Join() (*Library, error) {
	mu.Lock()
	defer mu.Unlock()
	if process.lib == nil {
		lib, err := loadResident()
		if err != nil {
			return nil, err
		}
		if lib == nil {
			return nil, ErrNotInitialized
		}
		process.lib = lib
	}
	return join()
}

// join returns the loaded library if MPI runs. The first time, it examines it.
func join() (*Library, error) {
	if process.refusal != nil {
		return nil, process.refusal
	}
	if err := running(); err != nil {
		return nil, err
	}
	if !process.ready {
		reclaimSignals()
		process.refusal = process.lib.examine()
		if process.refusal != nil {
			return nil, errors.Join(process.refusal, finalize())
		}
		// A multiply polls MPI while another goroutine is in the BLAS.
		if runtime.GOMAXPROCS(0) == 1 {
			runtime.GOMAXPROCS(2)
		}
		process.ready = true
	}
	return process.lib, nil
}

// running returns nil between MPI_Init and MPI_Finalize. At other times, nearly
// every MPI function aborts the process.
func running() error {
	over, _ := query[int32]("PMPI_Finalized")
	if over != 0 {
		return ErrFinalized
	}
	started, _ := query[int32]("PMPI_Initialized")
	if started == 0 {
		return ErrNotInitialized
	}
	return nil
}

// initialize starts MPI on a thread of its own, since the same thread must
// finalise it and the caller's goroutine may move.
func initialize() error {
	result := make(chan error) // of MPI_Init_thread, and later of MPI_Finalize
	stop := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		_, err := query[int32]("MPI_Init_thread", 0, 0, threadSerialized)
		result <- err
		if err == nil {
			<-stop
			result <- call("MPI_Finalize")
		}
	}()
	err := <-result
	if err == nil {
		process.finalize = func() error {
			close(stop)
			return <-result
		}
	}
	return err
}

// Finalize ends MPI, if Start started it and it still runs.
func Finalize() error {
	mu.Lock()
	defer mu.Unlock()
	return finalize()
}

func finalize() (err error) {
	if process.finalize == nil {
		return nil
	}
	restoreSignals := guardSignals()
	defer restoreSignals()
	if running() == nil {
		err = process.finalize()
	}
	process.finalize = nil
	// MPICH 5 takes leave of its launcher only in an exit handler. Without that,
	// mpiexec takes the first rank that ends for a crash, and kills the others.
	if process.lib.abi.family == mpich {
		dl.RunExitHandlers(dl.Process().Sym("PMPI_Init"))
	}
	return err
}

// Abort ends all ranks of the job, or this process if MPI does not run.
func Abort(status int) {
	time.AfterFunc(5*time.Second, func() { os.Exit(status) }) // in case MPI is stuck
	awaitReader(os.Stdout)
	awaitReader(os.Stderr)
	mu.Lock()
	if process.lib != nil && running() == nil {
		_ = call("MPI_Abort", process.lib.abi.world, uintptr(status))
	}
	os.Exit(status)
}

// examine checks a running MPI against its launcher, and learns what it can do.
func (l *Library) examine() error {
	size, errSize := query[int32]("MPI_Comm_size", l.abi.world)
	level, errLevel := query[int32]("MPI_Query_thread")
	if err := errors.Join(errSize, errLevel); err != nil {
		return err
	}
	launcher := detectLauncher(os.Getenv)
	l.threadLevel = threadLevels[level]
	l.device = l.examineDeviceSupport()
	l.onHost = launcher.onHost
	return errors.Join(l.chooseDatatypes(), launcher.compare(l, int(size)))
}
