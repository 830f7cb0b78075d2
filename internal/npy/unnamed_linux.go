package npy

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// unnamed is a file without a name, as the processes of its node can reach it.
type unnamed struct {
	Path string // of its creator's descriptor
	// Identity tells it from whatever that path means on another node.
	Identity string
}

// createUnnamed returns nil if dir's file system has no such files.
func createUnnamed(dir string) (*os.File, *unnamed) {
	f, err := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, 0o666)
	if err != nil {
		return nil, nil
	}
	path := fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), f.Fd())
	u := &unnamed{path, identity(path)}
	if u.Identity == "" {
		_ = f.Close() // it is empty
		return nil, nil
	}
	return f, u
}

func identity(path string) string {
	var stat unix.Stat_t
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil || unix.Stat(path, &stat) != nil {
		return ""
	}
	return fmt.Sprint(string(boot), stat.Dev, stat.Ino)
}

// open returns nil if this process cannot reach the file.
func (u *unnamed) open() *os.File {
	if identity(u.Path) != u.Identity {
		return nil
	}
	f, _ := os.OpenFile(u.Path, os.O_WRONLY, 0)
	return f
}

// link gives the file a name that does not exist yet.
func (u *unnamed) link(name string) error {
	return unix.Linkat(unix.AT_FDCWD, u.Path, unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW)
}
