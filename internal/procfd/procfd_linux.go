package procfd

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Of returns the Ref of a file that this process has open.
func Of(f *os.File) (Ref, error) {
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return Ref{}, err
	}
	pid, err := strconv.Atoi(self)
	if err != nil {
		return Ref{}, err
	}
	identity, err := identify(f)
	if err != nil {
		return Ref{}, err
	}
	return Ref{PID: pid, FD: int(f.Fd()), Identity: identity}, nil
}

// Open opens the file that r means, with os.O_WRONLY, os.O_RDWR or os.O_RDONLY.
func (r Ref) Open(access int) (*os.File, error) {
	// O_PATH holds on to whatever is there without opening it: it cannot block
	// on a pipe or wake a device, and the file cannot be swapped after the check.
	found, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/%d", r.PID, r.FD), unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	defer found.Close()
	identity, err := identify(found)
	if err != nil {
		return nil, err
	}
	if identity != r.Identity {
		return nil, ErrOtherFile
	}
	return os.OpenFile(ownPath(found), access, 0)
}

// Link gives a name, which must not exist yet, to a file that this process
// opened with O_TMPFILE.
func Link(f *os.File, name string) error {
	return unix.Linkat(unix.AT_FDCWD, ownPath(f), unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW)
}

// ownPath leads to f or nowhere: /proc/self is never another process.
func ownPath(f *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", f.Fd()) }

func identify(f *os.File) (Identity, error) {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return Identity{}, err
	}
	var stat unix.Stat_t
	err = unix.Fstat(int(f.Fd()), &stat)
	if err != nil {
		return Identity{}, err
	}
	return Identity{Boot: strings.TrimSpace(string(boot)), Device: uint64(stat.Dev), Inode: stat.Ino}, nil
}
