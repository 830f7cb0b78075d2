package worker

import (
	"iter"

	"github.com/gocosma/gocosma/internal/verify"
)

// seeds gives the elements of A, B and C before the product.
var seeds = [3]uint64{1, 2, 3}

// result is the C of a case. Its methods are collective.
type result struct {
	*trial
	blocks           iter.Seq[verify.Block] // this rank's, in host memory
	upload, download func() error           // if not nil, copy them to and from where the product is made
}

// reset gives C its value before the product, which also wipes any right answer
// that an earlier call left.
func (r *result) reset() error {
	if verify.Fill(r.blocks, seeds[2]); r.upload == nil {
		return nil
	}
	return r.upload()
}

// check returns a *verify.Mismatch if C is not the result of one call after reset.
func (r *result) check() error {
	if r.download != nil {
		if err := r.download(); err != nil {
			return err
		}
	}
	return verify.Check(r.conn, verify.Product{
		M: r.M, N: r.N, K: r.K, Kind: r.Kind(), Alpha: 1, Beta: complex(r.Beta, 0),
		A: verify.Random(seeds[0]).With(r.Op(0)), B: verify.Random(seeds[1]).With(r.Op(1)),
		Old: verify.Random(seeds[2]), C: verify.Stored(r.blocks),
	})
}
