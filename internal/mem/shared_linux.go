package mem

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// dir is the file system that shared regions are charged to.
const dir = "/dev/shm"

// Share creates a region that other processes on the node can attach, until
// the returned file is closed. The file never has a name, so nothing is left
// behind however the processes end.
func Share(size int) (*os.File, Handle, error) {
	f, err := os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, 0o600)
	if err != nil {
		return nil, Handle{}, err
	}
	var stat unix.Stat_t
	var fs unix.Statfs_t
	err = errors.Join(f.Truncate(int64(size)), unix.Fstat(int(f.Fd()), &stat), unix.Fstatfs(int(f.Fd()), &fs))
	if free := int64(fs.Bavail) * int64(fs.Bsize); err == nil && fs.Blocks > 0 && free < int64(size) {
		err = fmt.Errorf("%s has %s free and %s is needed", dir, Format(free), Format(int64(size)))
	}
	if err != nil {
		return nil, Handle{}, errors.Join(err, f.Close())
	}
	return f, Handle{PID: os.Getpid(), FD: int(f.Fd()), Inode: stat.Ino, Size: size}, nil
}

// Attach maps a shared region, and reserves the pages of the part-th of its
// parts. Once every part is reserved, no access can fail for want of space.
func Attach(h Handle, part, parts int) (Region, error) {
	path := fmt.Sprintf("/proc/%d/fd/%d", h.PID, h.FD)
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil || stat.Ino != h.Inode || stat.Size != int64(h.Size) {
		return Region{}, fmt.Errorf("process %d of this node is hidden from process %d, as in another container", h.PID, os.Getpid())
	}
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return Region{}, err
	}
	defer f.Close()
	each := (h.Size + parts - 1) / parts
	if from := part * each; from < h.Size {
		for err = unix.EINTR; err == unix.EINTR; {
			err = unix.Fallocate(int(f.Fd()), 0, int64(from), int64(min(each, h.Size-from)))
		}
		if err != nil {
			return Region{}, fmt.Errorf("%s cannot hold %s: %w", dir, Format(int64(h.Size)), err)
		}
	}
	data, err := unix.Mmap(int(f.Fd()), 0, h.Size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return Region{}, fmt.Errorf("cannot map %s: %w", Format(int64(h.Size)), err)
	}
	preferHugePages(data)
	return Region{data, unix.Munmap}, nil
}

// preferHugePages is only advice: the kernel may have no huge pages.
func preferHugePages(data []byte) { _ = unix.Madvise(data, unix.MADV_HUGEPAGE) }
