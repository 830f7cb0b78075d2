//go:build !cgo || !linux

package libmpi

import (
	"os"
	"time"
)

// No library can be loaded in this build, so there is nothing to call and no
// signal handler to guard.

func callC(uintptr, [7]uintptr) uintptr { return 0 }

func (*Library) post(_, _ uintptr, _ int, _ handle, _, _ int, _ handle) (handle, int32) {
	return 0, codeFinalized
}
func (*Library) test(handle) (bool, int32)      { return false, codeFinalized }
func (*Library) probe(int, handle) (int, int32) { return -1, codeFinalized }

func awaitReader(*os.File)           {}
func idle(d time.Duration)           { time.Sleep(d) }
func guardSignals() (restore func()) { return func() {} }
func reclaimSignals()                {}
