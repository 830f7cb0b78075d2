package verify

import (
	"math"
	"math/cmplx"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/wire"
)

const activity = "the check of the result"

// window is the most entries of a vector that are held at once.
const window = 1 << 16

// sum is a dot product, with what bounds its rounding error.
type sum struct {
	value complex128 // Σ a·x
	size  float64    // Σ |a|·|x|
}

func magnitude(z complex128) float64 { return math.Abs(real(z)) + math.Abs(imag(z)) }

func (s *sum) addProduct(a complex128, x sum) {
	s.value += a * x.value
	s.size += magnitude(a) * x.size
}

func add(to, from []sum) {
	for i, s := range from {
		to[i].value += s.value
		to[i].size += s.size
	}
}

// vector is a window on a vector: the entries of a span.
type vector struct {
	span
	entries []sum
}

// reset makes v zeros on a span.
func (v *vector) reset(s span) {
	v.span = s
	v.entries = v.entries[:s.len()]
	clear(v.entries)
}

// checker multiplies operands by vectors. Its vectors lie in one region, since
// they are sent as messages.
type checker struct {
	conn   *wire.Conn
	kind   dense.Kind
	region mem.Region

	x       vector
	bx      vector // B·x
	abx     vector // A·B·x
	image   vector // the mirror image of A·B, times x
	old     vector // Old·x
	got     vector // C·x
	message vector // another rank's part of one of those
}

func newChecker(conn *wire.Conn, p Product) (*checker, error) {
	c := &checker{conn: conn, kind: p.Kind}
	vectors := []*vector{&c.x, &c.bx, &c.abx, &c.image, &c.old, &c.got, &c.message}
	length := min(window, max(p.M, p.N, p.K))
	var err error
	c.region, err = mem.Private(len(vectors) * length * int(unsafe.Sizeof(sum{})))
	err = conn.Check(activity, err)
	if err != nil {
		_ = c.region.Free() // the first error says more
		return nil, err
	}
	all := unsafe.Slice((*sum)(c.region.Ptr()), len(vectors)*length)
	for i, v := range vectors {
		v.entries = all[i*length:][:length:length]
	}
	return c, nil
}

func (c *checker) free() error {
	if c.conn.Broken() != nil {
		return nil // a message may still be in flight
	}
	return c.region.Free()
}

// result is one entry of C·x, beside that of (Alpha·A·B + Beta·Old)·x and the
// sizes of its two terms.
type result struct {
	got, want            complex128
	product              complex128 // the first term of want
	productSize, oldSize float64
}

// compare visits the result of each row, in order, for the x that has the
// given weights in cols and zeros elsewhere.
func (c *checker) compare(p Product, cols span, weight func(int) float64, visit func(row int, r result)) error {
	alpha, beta := round(p.Kind, p.Alpha), round(p.Kind, p.Beta)
	depth := upTo(p.K)
	if alpha == 0 {
		depth = span{}
	}
	imageAlpha := alpha
	if p.mirror.Conjugates() {
		imageAlpha = cmplx.Conj(alpha)
	}
	hasImage := p.mirror.Transposes()
	// apply turns y from zeros into its rows of a·(b·x).
	apply := func(y *vector, a, b Operand) {
		for inner := range depth.chunks(window) {
			// If B·x fits one window, it is still there from the rows before.
			isKept := y.lo > 0 && inner == depth && !hasImage
			if !isKept {
				c.bx.reset(inner)
				c.weigh(&c.bx, b, cols, weight)
			}
			c.multiplyAdd(y, a, &c.bx)
		}
		c.sumOverRanks(y)
	}
	for rows := range upTo(p.M).chunks(window) {
		c.abx.reset(rows)
		apply(&c.abx, p.A, p.B)
		c.image.reset(rows)
		if hasImage {
			apply(&c.image, p.B.With(p.mirror), p.A.With(p.mirror))
		}

		// The same rows of Old·x and of C·x.
		c.old.reset(rows)
		if beta != 0 {
			c.weigh(&c.old, p.Old, cols, weight)
		}
		c.got.reset(rows)
		c.weigh(&c.got, p.C, cols, weight)
		if err := c.conn.Broken(); err != nil {
			return err
		}

		for i, abx := range c.abx.entries {
			image, old := c.image.entries[i], c.old.entries[i]
			product := alpha*abx.value + imageAlpha*image.value
			visit(rows.lo+i, result{
				got:         c.got.entries[i].value,
				want:        product + beta*old.value,
				product:     product,
				productSize: magnitude(alpha) * (abx.size + image.size),
				oldSize:     magnitude(beta) * old.size,
			})
		}
	}
	return nil
}

// weigh turns y from zeros into the weighted sum of o's columns, on all ranks.
func (c *checker) weigh(y *vector, o Operand, cols span, weight func(int) float64) {
	for part := range cols.chunks(window) {
		c.x.reset(part)
		for i := range c.x.entries {
			w := weight(part.lo + i)
			c.x.entries[i] = sum{value: complex(w, 0), size: math.Abs(w)}
		}
		c.multiplyAdd(y, o, &c.x)
	}
	c.sumOverRanks(y)
}

// multiplyAdd adds this rank's part of o·x to y.
func (c *checker) multiplyAdd(y *vector, o Operand, x *vector) {
	c.multiplyAddStored(y, o, x)
	if o.mirror.Transposes() {
		c.multiplyAddStored(y, o.image(), x)
	}
}

// multiplyAddStored is multiplyAdd without any mirror image.
func (c *checker) multiplyAddStored(y *vector, o Operand, x *vector) {
	rows, cols := dense.Orient(o.op, y.span, x.span)
	patches := storedPatches(o.blocks, rows, cols)
	if o.isRandom() {
		patches = randomPatches(c.kind, rows, cols, c.conn.Rank(), c.conn.Size())
	}
	var parts [][]sum // each goroutine adds to a y of its own
	inParallel(patches, func() func(patch) {
		part := make([]sum, y.len())
		parts = append(parts, part)
		line := make([]complex128, lineLength)
		return func(p patch) {
			row, col := dense.Orient(o.op, p.Row, p.Col)
			multiplyPatch(part[row-y.lo:], o, &p, x.entries[col-x.lo:], line[:p.Rows])
		}
	})
	for _, part := range parts {
		add(y.entries, part)
	}
}

// multiplyPatch adds a patch of o times x to y.
func multiplyPatch(y []sum, o Operand, p *patch, x []sum, line []complex128) {
	for j := range p.Cols {
		o.read(line, p, j)
		if p.Transposed == o.op.Transposes() { // the line is part of a column of o, and not of a row
			for i, a := range line {
				y[i].addProduct(a, x[j])
			}
			continue
		}
		dot := y[j]
		for i, a := range line {
			dot.addProduct(a, x[i])
		}
		y[j] = dot
	}
}

// sumOverRanks adds v up a binary tree and passes the total down again, so
// that all ranks have the same bits. A failure breaks the connection.
func (c *checker) sumOverRanks(v *vector) {
	rank := c.conn.Rank()
	children := upTo(c.conn.Size()).clip(2*rank+1, 2)
	for child := children.lo; child < children.hi; child++ {
		c.message.reset(v.span)
		c.transfer(c.conn.PostRecv, child, &c.message)
		add(v.entries, c.message.entries)
	}
	if rank > 0 {
		parent := (rank - 1) / 2
		c.transfer(c.conn.PostSend, parent, v)
		c.transfer(c.conn.PostRecv, parent, v)
	}
	for child := children.lo; child < children.hi; child++ {
		c.transfer(c.conn.PostSend, child, v)
	}
}

// transfer sends or receives v, as post does, and waits for that.
func (c *checker) transfer(post func(to *wire.Batch, peer, tag int, b wire.Buffer), peer int, v *vector) {
	var batch wire.Batch
	reals := v.len() * int(unsafe.Sizeof(sum{})) / dense.Float64.Size()
	buffer := wire.Buffer{Ptr: unsafe.Pointer(&v.entries[0]), Count: reals, Kind: dense.Float64}
	post(&batch, peer, wire.FirstTag, buffer)
	_ = c.conn.Wait(&batch, wire.Activity{Name: activity}) // Broken keeps the error
}
