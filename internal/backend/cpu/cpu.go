// Package cpu is the back end that multiplies on the host, with a vendor BLAS or gonum.
package cpu

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/host"
)

// BLAS is a Backend that multiplies in host memory, straight into C. Unlike
// other back ends it is safe for concurrent use.
type BLAS struct {
	kernel  kernel
	method  method
	limit   int // the largest size or stride that the kernel takes
	threads atomic.Int32
}

// method is how a complex product is computed.
type method uint8

const (
	classical method = iota
	threeM           // from three real products
)

// kernel is an implementation of GEMM, TRMM and TRSM, and perhaps of SYRK and HERK.
type kernel interface {
	// gemm runs g, whose sizes and strides fit a C int.
	gemm(g dense.Gemm, how method, threads int) error
	// triangular runs t, which is in the form of BLAS and whose sizes and strides fit a C int.
	triangular(t dense.Triangular, threads int) error
	// largestTriangle returns the largest order of A that triangular is good for.
	largestTriangle(t dense.Triangular) int
	// rankK runs the triangle of g, as [BLAS.MultiplyTriangle] takes it, if it has a
	// routine for that. The sizes and strides fit a C int.
	rankK(g dense.Gemm, triangle dense.Triangle, threads int) (ran bool, err error)
	// reserve makes sure that so many threads can run.
	reserve(threads int) error
	has3M() bool
	// info describes the kernel as it runs when asked for so many threads.
	info(threads int) Info
}

// Info describes a CPU back end.
type Info struct {
	Name    string // with its version, such as "OpenBLAS 0.3.21"
	Path    string // empty for gonum
	Kernel  string // the processor that its code is tuned for, if it says
	Threads int    // 0 if an unknown library decides
}

// String returns one line for reports, without the path.
func (i Info) String() string {
	s := i.Name
	if i.Kernel != "" {
		s += " (" + i.Kernel + ")"
	}
	switch i.Threads {
	case 0:
		return s
	case 1:
		return s + ", 1 thread"
	}
	return fmt.Sprintf("%s, %d threads", s, i.Threads)
}

func newCPU(k kernel) *BLAS {
	c := &BLAS{kernel: k, limit: math.MaxInt32}
	own := host.CPUs()
	c.SetThreads(host.Share(own, [][]int{own}))
	return c
}

// With3M returns a back end that computes a complex product from three real
// ones, by the library's ?gemm3m. It starts with c's thread count.
func (c *BLAS) With3M() (*BLAS, error) {
	if !c.kernel.has3M() {
		return nil, fmt.Errorf("%s has no 3M product (zgemm3m): use OpenBLAS or MKL, or turn 3M off", c.Info().Name)
	}
	with := &BLAS{kernel: c.kernel, method: threeM, limit: c.limit}
	with.threads.Store(c.threads.Load())
	return with, nil
}

// SetThreads sets the threads of c's products, which start as all of the
// process's CPUs. A count that the user gave the library, in OMP_NUM_THREADS
// or a variable of its own, wins. Other callers of the library keep theirs.
func (c *BLAS) SetThreads(n int) { c.threads.Store(int32(max(n, 1))) }

// Info describes c.
func (c *BLAS) Info() Info { return c.kernel.info(int(c.threads.Load())) }

// Reserve implements [backend.Backend].
func (c *BLAS) Reserve(*backend.Term) error { return c.kernel.reserve(int(c.threads.Load())) }

var errOnDevice = errors.New("the BLAS cannot multiply matrices that are in GPU memory")

// Accumulate implements [backend.Backend]. C is up to date after every term.
func (c *BLAS) Accumulate(p *backend.Term) error {
	if p.A.OnDevice || p.B.OnDevice || p.C.OnDevice {
		return errOnDevice
	}
	if !p.HandsBack() {
		return c.multiply(&p.Gemm)
	}
	m, n, k := p.Dims()
	width := max(narrowestRange, dense.Ceil(n, mostRanges))
	for from := 0; from < n; from += width {
		to := min(from+width, n)
		columns := p.Sub(0, from, 0, m, to-from, k)
		if err := c.multiply(&columns); err != nil {
			return err
		}
		p.Receiver.Finished(from, to)
	}
	return nil
}

// The library packs A anew for each range of columns that is handed back, so the
// ranges are few and wide.
const (
	mostRanges     = 8
	narrowestRange = 1024
)

// multiply computes g in as few calls as the kernel's integers allow.
func (c *BLAS) multiply(g *dense.Gemm) error {
	m, n, k := g.Dims()
	largest := c.largestPart(g)
	for j := 0; j < n; j += largest.N {
		for i := 0; i < m; i += largest.M {
			for l := 0; l < k; l += largest.K {
				part := g.Sub(i, j, l, min(largest.M, m-i), min(largest.N, n-j), min(largest.K, k-l))
				part.A = tighten(part.A)
				part.B = tighten(part.B)
				part.C = tighten(part.C)
				if err := c.kernel.gemm(part, c.method, int(c.threads.Load())); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// largestPart returns the sizes of the largest part of g that one call can take.
func (c *BLAS) largestPart(g *dense.Gemm) dense.MNK {
	m, kA := dense.Orient(g.OpA, c.limit, c.mostColumns(g.A))
	kB, n := dense.Orient(g.OpB, c.limit, c.mostColumns(g.B))
	return dense.MNK{M: m, N: min(n, c.mostColumns(g.C)), K: min(kA, kB)}
}

// mostColumns returns how many columns of an array one call can take. An array
// whose stride is past the limit goes a column at a time.
func (c *BLAS) mostColumns(v dense.View) int {
	if v.Stride > c.limit {
		return 1
	}
	return c.limit
}

// tighten gives a single column the stride that every BLAS accepts.
func tighten(v dense.View) dense.View {
	if v.Cols == 1 {
		v.Stride = v.Rows
	}
	return v
}
