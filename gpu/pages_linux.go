package gpu

import "golang.org/x/sys/unix"

// preferHugePages leaves CUDA fewer pages to pin. It is only advice.
func preferHugePages(pages []byte) { _ = unix.Madvise(pages, unix.MADV_HUGEPAGE) }
