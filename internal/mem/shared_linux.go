package mem

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gocosma/gocosma/internal/procfd"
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
	err = resize(f, size)
	if err != nil {
		return nil, Handle{}, errors.Join(err, f.Close())
	}
	ref, err := procfd.Of(f)
	if err != nil {
		return nil, Handle{}, errors.Join(err, f.Close())
	}
	return f, Handle{File: ref, Size: size}, nil
}

// resize gives a new file its size, if its file system and the limits allow that.
func resize(f *os.File, size int) error {
	var fs unix.Statfs_t
	err := unix.Fstatfs(int(f.Fd()), &fs)
	if err != nil {
		return err
	}
	limited := fs.Blocks > 0
	free := int64(fs.Bavail) * int64(fs.Bsize)
	if limited && free < int64(size) {
		return fmt.Errorf("%s has %s free and %s is needed", dir, Format(free), Format(int64(size)))
	}
	// Past this limit the kernel sends SIGXFSZ, which would end a host program.
	var largest unix.Rlimit
	err = unix.Getrlimit(unix.RLIMIT_FSIZE, &largest)
	if err == nil && uint64(size) > largest.Cur {
		return fmt.Errorf("ulimit -f allows files of %s and %s is needed", Format(int64(largest.Cur)), Format(int64(size)))
	}
	return f.Truncate(int64(size))
}

// Attach maps a shared region, and reserves this rank's part of it, from
// [PagesOf]. Once every part is reserved, no access can fail for want of space.
func Attach(h Handle, part []Span) (Region, error) {
	f, err := h.File.Open(os.O_RDWR)
	if err != nil {
		return Region{}, fmt.Errorf("process %d of this node is hidden from process %d, as in another container: %w",
			h.File.PID, os.Getpid(), err)
	}
	defer f.Close()
	r, err := mapAligned(f, h.Size)
	if err != nil {
		return Region{}, fmt.Errorf("cannot map %s: %w", Format(int64(h.Size)), err)
	}
	for _, s := range part {
		if err := reserve(f, r.data, s.Offset, s.Offset+s.Size); err != nil {
			err = fmt.Errorf("%s cannot hold %s: %w", dir, Format(int64(h.Size)), err)
			return Region{}, errors.Join(err, r.Free())
		}
	}
	return r, nil
}

// mapAligned maps a file at the start of a huge page. It takes addresses for one
// such page more than it needs, and lays the file over the aligned part of them.
func mapAligned(f *os.File, size int) (Region, error) {
	room, err := unix.Mmap(-1, 0, size+hugePage, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return Region{}, err
	}
	toBoundary := -uintptr(unsafe.Pointer(&room[0])) % hugePage
	data := room[toBoundary:][:size]
	_, err = unix.MmapPtr(int(f.Fd()), 0, unsafe.Pointer(&data[0]), uintptr(size),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED)
	if err != nil {
		return Region{}, errors.Join(err, unix.Munmap(room))
	}
	preferHugePages(data)
	free := func([]byte) error { return unix.Munmap(room) }
	return Region{data: data, free: free}, nil
}

// reserve backs a range of a mapped file with memory, in huge pages if it can.
func reserve(f *os.File, data []byte, from, to int) error {
	// Shared memory gets a huge page only on request, and only around a small page
	// that it already has. The first refusal leaves the rest to small pages.
	for at := from; at+hugePage <= to; at += hugePage {
		if err := allocate(f, at, 1); err != nil {
			break
		}
		if err := unix.Madvise(data[at:at+hugePage], unix.MADV_COLLAPSE); err != nil {
			break
		}
	}
	return allocate(f, from, to-from)
}

// allocate gives memory to size bytes of a file. It tries again after a signal.
func allocate(f *os.File, at, size int) error {
	for {
		err := unix.Fallocate(int(f.Fd()), 0, int64(at), int64(size))
		if err != unix.EINTR {
			return err
		}
	}
}

// preferHugePages is only advice: the kernel may have no huge pages.
func preferHugePages(data []byte) { _ = unix.Madvise(data, unix.MADV_HUGEPAGE) }
