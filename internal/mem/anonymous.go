//go:build !race

package mem

import "golang.org/x/sys/unix"

func anonymous(size int) (Region, error) {
	data, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return Region{}, err
	}
	preferHugePages(data)
	return Region{data: data, free: unix.Munmap}, nil
}
