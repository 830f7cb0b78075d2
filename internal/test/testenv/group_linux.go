package testenv

import "syscall"

// ownAutogroup has Linux schedule a job as a group, so that a waiting rank
// yields to another rank and not to a compiler, which would keep the core.
// The terminal's signals then miss the job, so it ends with the test's process.
func ownAutogroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}
