package call

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"
	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/internal/dense"
)

// Routine is what a user can call.
type Routine uint8

// The routines.
const (
	Gemm Routine = iota
	Redistribute
	RedistributeTriangle
	Symm
	Hemm
	Syrk
	Herk
	Syr2k
	Her2k
	Trmm
	Trsm

	// These need no plan. Each of the first two stands for several methods of a matrix.
	Inspect // reads A
	Update  // writes Result, which its user knows as A
	Dot
)

// A signature is what a routine takes, and how its sizes must match.
type signature struct {
	name string
	// result is the name of the matrix that is written, if any. The inputs are A, unless
	// that is the result, and B if hasB.
	result string
	hasB   bool

	hasSide, hasUplo, hasDiag bool
	// transposes lists the values that a complex call may have. A real one may have any.
	transposes []blas.Transpose
	checkSizes func(*Call) error
}

var (
	anyTranspose  = []blas.Transpose{blas.NoTrans, blas.Trans, blas.ConjTrans}
	plainOnly     = []blas.Transpose{blas.NoTrans, blas.Trans}
	conjugateOnly = []blas.Transpose{blas.NoTrans, blas.ConjTrans}
)

var signatures = [...]signature{
	Gemm:                 {name: "Multiply", result: "C", hasB: true, checkSizes: checkProduct},
	Redistribute:         {name: "Redistribute", result: "B", checkSizes: checkRedistribution},
	RedistributeTriangle: {name: "RedistributeTriangle", result: "B", hasUplo: true, checkSizes: checkRedistribution},

	Symm:  {name: "Symm", result: "C", hasB: true, hasSide: true, hasUplo: true, checkSizes: checkSymmetric},
	Hemm:  {name: "Hemm", result: "C", hasB: true, hasSide: true, hasUplo: true, checkSizes: checkSymmetric},
	Syrk:  {name: "Syrk", result: "C", hasUplo: true, transposes: plainOnly, checkSizes: checkRankK},
	Herk:  {name: "Herk", result: "C", hasUplo: true, transposes: conjugateOnly, checkSizes: checkRankK},
	Syr2k: {name: "Syr2k", result: "C", hasB: true, hasUplo: true, transposes: plainOnly, checkSizes: checkRank2K},
	Her2k: {name: "Her2k", result: "C", hasB: true, hasUplo: true, transposes: conjugateOnly, checkSizes: checkRank2K},
	Trmm:  {name: "Trmm", result: "B", hasSide: true, hasUplo: true, hasDiag: true, transposes: anyTranspose, checkSizes: checkTriangular},
	Trsm:  {name: "Trsm", result: "B", hasSide: true, hasUplo: true, hasDiag: true, transposes: anyTranspose, checkSizes: checkTriangular},

	Inspect: {checkSizes: anySize},
	Update:  {result: "A", checkSizes: anySize},
	Dot:     {hasB: true, checkSizes: checkEqualInputSizes},
}

// IsComposed reports whether the routine takes more than one [Equation].
func (r Routine) IsComposed() bool {
	return r != Gemm && r != Redistribute && r != RedistributeTriangle
}

// Flags is the BLAS options of a call. Those that its routine does not take are zero.
type Flags struct {
	Side  blas.Side
	Uplo  blas.Uplo
	Trans blas.Transpose
	Diag  blas.Diag
}

// Triangle returns what Uplo selects.
func (f Flags) Triangle() dense.Triangle {
	switch f.Uplo {
	case blas.Upper:
		return dense.Upper
	case blas.Lower:
		return dense.Lower
	}
	return dense.Full
}

// Op returns what Trans applies.
func (f Flags) Op() dense.Op {
	switch f.Trans {
	case blas.Trans:
		return dense.Trans
	case blas.ConjTrans:
		return dense.ConjTrans
	}
	return dense.NoTrans
}

// arguments lists the flags that are set, as name=value.
func (f Flags) arguments() (args []string) {
	add := func(name string, letter byte) {
		if letter != 0 {
			args = append(args, fmt.Sprintf("%s=%c", name, letter))
		}
	}
	add("side", byte(f.Side))
	add("uplo", byte(f.Uplo))
	add("trans", byte(f.Trans))
	add("diag", byte(f.Diag))
	return args
}

var transposeNames = map[blas.Transpose]string{blas.NoTrans: "blas.NoTrans", blas.Trans: "blas.Trans", blas.ConjTrans: "blas.ConjTrans"}

func (c *Call) checkFlags() error {
	s := c.signature()
	transposes := s.transposes
	if transposes != nil && !c.Kind.IsComplex() {
		transposes = anyTranspose
	}
	switch {
	case s.hasSide && c.Side != blas.Left && c.Side != blas.Right:
		return fmt.Errorf("side is %q: it must be blas.Left or blas.Right", byte(c.Side))
	case s.hasUplo && c.Uplo != blas.Upper && c.Uplo != blas.Lower:
		return fmt.Errorf("uplo is %q: it must be blas.Upper or blas.Lower", byte(c.Uplo))
	case s.hasDiag && c.Diag != blas.NonUnit && c.Diag != blas.Unit:
		return fmt.Errorf("diag is %q: it must be blas.NonUnit or blas.Unit", byte(c.Diag))
	case transposes != nil && !slices.Contains(transposes, c.Trans):
		var names []string
		for _, allowed := range transposes {
			names = append(names, transposeNames[allowed])
		}
		return fmt.Errorf("trans is %q: for %s of %s it must be %s", byte(c.Trans), s.name, c.Kind, english.WordSeries(names, "or"))
	}
	return nil
}

// A size is a matrix's rows and columns.
type size struct{ rows, cols int }

func (s size) String() string { return fmt.Sprintf("%d×%d", s.rows, s.cols) }

func (c *Call) sizes() (a, b, result size) {
	a.rows, a.cols = c.A.Operand.Dims()
	b.rows, b.cols = c.B.Operand.Dims()
	result.rows, result.cols = c.Result.Operand.Dims()
	return a, b, result
}

func checkProduct(c *Call) error {
	a, b, result := c.sizes()
	if a.cols != b.rows || a.rows != result.rows || b.cols != result.cols {
		return fmt.Errorf("sizes do not match: A is %v, B is %v and C is %v", a, b, result)
	}
	if c.HasPlan && c.PlanSize != (dense.MNK{M: a.rows, N: b.cols, K: a.cols}) {
		planned := c.PlanSize
		return fmt.Errorf("the plan is for a %d×%d×%d product, but the matrices make %d×%d×%d", planned.M, planned.N, planned.K, a.rows, b.cols, a.cols)
	}
	return nil
}

func checkRedistribution(c *Call) error {
	a, _, result := c.sizes()
	crossesTheBus := c.A.Operand.OnDevice != c.Result.Operand.OnDevice
	switch {
	case a != result:
		return fmt.Errorf("sizes do not match: A is %v and B is %v", a, result)
	case crossesTheBus && c.Routine == RedistributeTriangle:
		return errors.New("between host and GPU only whole matrices move: use Redistribute")
	case crossesTheBus && (c.Alpha != 1 || c.Beta != 0):
		return errors.New("between host and GPU, Redistribute only copies: alpha must be 1 and beta 0")
	}
	return nil
}

func checkSymmetric(c *Call) error {
	_, b, result := c.sizes()
	if b != result {
		return fmt.Errorf("sizes do not match: B is %v and C is %v", b, result)
	}
	return checkTriangular(c)
}

// checkTriangular makes sure that A is square, and fits on its side of the result.
func checkTriangular(c *Call) error {
	a, _, result := c.sizes()
	side, order := "left", result.rows
	if c.Side == blas.Right {
		side, order = "right", result.cols
	}
	if a != (size{rows: order, cols: order}) {
		return fmt.Errorf("sizes do not match: A is %v, but on the %s of a %v B it must be %d×%d", a, side, result, order, order)
	}
	return nil
}

func checkRankK(c *Call) error {
	a, _, result := c.sizes()
	order, _ := dense.Orient(c.Op(), a.rows, a.cols)
	if result != (size{rows: order, cols: order}) {
		return fmt.Errorf("sizes do not match: C is %v, but for a %v A and %s it must be %d×%d", result, a, transposeNames[c.Trans], order, order)
	}
	return nil
}

func checkRank2K(c *Call) error { return cmp.Or(checkEqualInputSizes(c), checkRankK(c)) }

func checkEqualInputSizes(c *Call) error {
	a, b, _ := c.sizes()
	if a != b {
		return fmt.Errorf("sizes do not match: A is %v and B is %v", a, b)
	}
	return nil
}

func anySize(*Call) error { return nil }
