//go:build cgo

package libmpi

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gocosma/gocosma/internal/guest"
)

// idle asks the kernel itself, since time.Sleep takes a millisecond at least.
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
	if info, err := f.Stat(); err != nil || info.Mode().Type() != os.ModeNamedPipe {
		return
	}
	for start := time.Now(); time.Since(start) < time.Second; time.Sleep(time.Millisecond) {
		if unread, err := unix.IoctlGetInt(int(f.Fd()), unix.TIOCINQ); err != nil || unread == 0 {
			return
		}
	}
}
