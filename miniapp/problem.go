package main

import (
	"cmp"
	"fmt"
	"math/cmplx"

	"github.com/gocosma/gocosma/internal/cli"
	"github.com/gocosma/gocosma/internal/cli/level3"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/npy"
	"github.com/gocosma/gocosma/internal/verify"
)

// problem is the product that the flags and the files ask for.
type problem struct {
	routine level3.Routine
	flags   level3.Flags // those that the routine takes
	// The sizes are those of a routine's full product.
	m, n, k     int
	kind        dense.Kind
	ops         cli.Ops
	alpha, beta complex128
	a, b, c     source
	grid        cli.Pair // of the block-cyclic layout; zero for the native one
	warmUp      bool
	repetitions int
	test        bool
}

// source is where a matrix comes from: a file, or else a generator.
type source struct {
	file   *npy.File
	random verify.Operand
}

func (s source) isRandom() bool { return s.file == nil }

// The sources of matrices that have no file.
var (
	randomA = source{random: verify.Random(1)}
	randomB = source{random: verify.Random(2)}
	randomC = source{random: verify.Random(3)}
)

func newProblem(o *options, ranks int) (*problem, error) {
	size := o.routine.FullProduct(o.routineFlags.Side, dense.MNK{M: o.m, N: o.n, K: o.k})
	p := &problem{
		routine: o.routine,
		flags:   o.routineFlags.For(o.routine),
		m:       size.M, n: size.N, k: size.K,
		kind:  o.kind,
		ops:   o.transposes.Ops,
		alpha: o.alpha, beta: o.beta,
		a: randomA, b: randomB, c: randomC,
		warmUp:      true,
		repetitions: o.repetitions,
		test:        o.test,
	}
	fromFiles := o.a != ""
	if fromFiles {
		if err := p.openFiles(o); err != nil {
			return nil, err
		}
	}
	if p.hasComplexScalar() && !p.kind.IsComplex() {
		return nil, usagef("a complex --alpha or --beta needs --type zfloat or zdouble, not %v", p.kind)
	}
	for _, z := range []complex128{p.alpha, p.beta} {
		inSinglePrecision := complex128(complex64(z))
		if p.kind.Real() == dense.Float32 && cmplx.IsInf(inSinglePrecision) {
			return nil, usagef("the --alpha or --beta of %s is too large for %v", cli.FormatScalar(z), p.kind)
		}
	}
	// The native layout of gemm has no transposes, though a file can be read into it with one.
	needsBlockCyclic := p.routine == level3.Gemm && !fromFiles && p.ops != cli.Ops{}
	if needsBlockCyclic || o.given("block_a", "block_b", "block_c", "p_grid", "algorithm") {
		p.grid = cmp.Or(o.grid, cli.Pair{Rows: 1, Cols: ranks})
	}
	need := p.grid.Rows * p.grid.Cols
	if need > ranks {
		return nil, usagef("--p_grid %v needs %d ranks, but the job has %d", p.grid, need, ranks)
	}
	return p, nil
}

// call describes any routine but gemm.
func (p *problem) call() level3.Call {
	return level3.Call{
		Routine: p.routine,
		Flags:   p.flags,
		Op:      p.ops.A,
		Size:    dense.MNK{M: p.m, N: p.n, K: p.k},
		Kind:    p.kind,
		Alpha:   p.alpha,
		Beta:    p.beta,
	}
}

func (p *problem) hasComplexScalar() bool { return imag(p.alpha) != 0 || imag(p.beta) != 0 }

func (p *problem) blockCyclic() bool { return p.grid != cli.Pair{} }

func (p *problem) files() (files []*npy.File) {
	for _, s := range []source{p.a, p.b, p.c} {
		if !s.isRandom() {
			files = append(files, s.file)
		}
	}
	return files
}

// openFiles takes the sizes and the type from the files.
func (p *problem) openFiles(o *options) (err error) {
	p.a.file, err = npy.Open(o.a)
	if err != nil {
		return err
	}
	p.b.file, err = npy.Open(o.b)
	if err != nil {
		return err
	}
	if o.c != "" {
		p.c.file, err = npy.Open(o.c)
		if err != nil {
			return err
		}
	}
	if !o.given("n_rep") {
		p.warmUp = false
		p.repetitions = 1
	}
	if err := p.takeSizes(o); err != nil {
		return err
	}
	return p.takeKind(o)
}

func (p *problem) takeSizes(o *options) error {
	a, b, c := p.a.file, p.b.file, p.c.file
	var rowsB int
	p.m, p.k = dense.Orient(p.ops.A, a.Rows, a.Cols)
	rowsB, p.n = dense.Orient(p.ops.B, b.Rows, b.Cols)
	if rowsB != p.k {
		return fmt.Errorf("shapes do not match: %s is %d×%d and %s is %d×%d, so with --transpose %v the inner sizes are %d and %d",
			a.Name(), a.Rows, a.Cols, b.Name(), b.Rows, b.Cols, p.ops, p.k, rowsB)
	}
	if c != nil && (c.Rows != p.m || c.Cols != p.n) {
		return fmt.Errorf("shapes do not match: %s is %d×%d, but the product is %d×%d", c.Name(), c.Rows, c.Cols, p.m, p.n)
	}
	otherM := o.given("m_dim") && o.m != p.m
	otherN := o.given("n_dim") && o.n != p.n
	otherK := o.given("k_dim") && o.k != p.k
	if otherM || otherN || otherK {
		return usagef("-m, -n or -k contradicts %s and %s, which give -m %d -n %d -k %d", a.Name(), b.Name(), p.m, p.n, p.k)
	}
	return nil
}

// takeKind chooses a type that holds the files, alpha and beta, unless --type is given.
func (p *problem) takeKind(o *options) error {
	var types []npy.Type
	for _, f := range p.files() {
		if o.given("type") && !o.kind.IsComplex() && f.Type.IsComplex() {
			return usagef("--type %v would drop the imaginary parts of %s, which holds %v", o.kind, f.Name(), f.Type)
		}
		types = append(types, f.Type)
	}
	if o.given("type") {
		return nil
	}
	p.kind = npy.Promote(types...)
	if p.hasComplexScalar() {
		p.kind = complexKind(p.kind)
	}
	return nil
}

// complexKind returns the complex type of the same precision.
func complexKind(kind dense.Kind) dense.Kind {
	if kind.Real() == dense.Float32 {
		return dense.Complex64
	}
	return dense.Complex128
}

// facts lists what ranks that read different copies of a file might differ in.
func (p *problem) facts() (facts []string) {
	for _, f := range p.files() {
		facts = append(facts, f.Fact())
	}
	return facts
}
