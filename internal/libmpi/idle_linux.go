//go:build cgo

package libmpi

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gocosma/gocosma/internal/guest"
)

// idle sleeps for d, or only yields the CPU if d is not positive. It asks the kernel
// itself, since time.Sleep takes a millisecond at least.
func idle(d time.Duration) {
	if d <= 0 {
		_, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
		return
	}
	guest.AdmitSignals()
	nap := unix.NsecToTimespec(d.Nanoseconds())
	_ = unix.Nanosleep(&nap, nil) // a signal only shortens it
}

// awaitReader lets the launcher read what was printed to a pipe. MPICH's drops
// what is unread at an abort, which is the message that explains it.
func awaitReader(f *os.File) {
	info, err := f.Stat()
	if err != nil || info.Mode().Type() != os.ModeNamedPipe {
		return
	}
	start := time.Now()
	for time.Since(start) < time.Second {
		unread, err := unix.IoctlGetInt(int(f.Fd()), unix.TIOCINQ)
		if err != nil || unread == 0 {
			return
		}
		time.Sleep(time.Millisecond)
	}
}
