package worker

import (
	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/cli/level3"
	"github.com/gocosma/gocosma/internal/verify"
)

// seeds gives the elements of A, B and C before the product.
var seeds = [3]uint64{indexA: 1, indexB: 2, indexC: 3}

// roles lists the matrices that a case has.
func roles(p job.Product) []level3.Role {
	if p.IsRoutine() {
		return p.Call().Roles()
	}
	return []level3.Role{indexA, indexB, indexC}
}

// input returns what one of them holds before a call.
func input(p job.Product, role level3.Role) verify.Operand {
	if p.IsRoutine() {
		return verify.Input(p.Call(), role)
	}
	return gemmInput(p.Data, role)
}

var distributions = map[job.Data]verify.Distribution{
	job.Uniform:  verify.Uniform,
	job.Normal:   verify.Normal,
	job.Decaying: verify.Decaying,
}

// gemmInput is input for gemm, and for the floors. The old C is always uniform.
func gemmInput(data job.Data, role level3.Role) verify.Operand {
	if role == indexC {
		data = job.Uniform
	}
	return distributions[data].Random(seeds[role])
}

// result is the C of a case. Its methods are collective.
type result struct {
	world   comm.Comm
	product job.Product
	held    verify.Held // this rank's blocks, in host memory; gemm needs only those of C

	// These copy C to and from where the product is made.
	upload, download func() error
}

// newResult returns the result of a product that is made in the blocks themselves.
func (t *trial) newResult(held verify.Held) *result {
	noCopy := func() error { return nil }
	return &result{world: t.world, product: t.Case.Product, held: held, upload: noCopy, download: noCopy}
}

// reset gives C its value before the product, which also wipes any right answer
// that an earlier call left.
func (r *result) reset() error {
	verify.FillWith(r.held[indexC], input(r.product, indexC))
	return r.upload()
}

// check returns a *verify.Mismatch if C is not the result of one call after reset.
func (r *result) check(arithmetic verify.Arithmetic) error {
	if err := r.download(); err != nil {
		return err
	}
	p := r.product
	if p.IsRoutine() {
		return verify.CheckRoutine(r.world, p.Call(), r.held, arithmetic)
	}
	return verify.Check(r.world, verify.Product{
		M: p.M, N: p.N, K: p.K,
		Kind:  p.Kind(),
		Alpha: 1,
		Beta:  complex(p.Beta, 0),
		A:     input(p, indexA).With(p.OpA()),
		B:     input(p, indexB).With(p.OpB()),
		Old:   input(p, indexC),
		C:     verify.Stored(r.held[indexC]),

		Arithmetic: arithmetic,
	})
}
