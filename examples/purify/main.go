// Purify finds the density matrix of a ring of atoms without diagonalising its
// Hamiltonian. McWeeny's iteration, P ← 3P² − 2P³, drives every eigenvalue of P
// to 0 or 1. It stops when P² = P, as measured, and no rank ever holds a whole matrix.
//
//	go run ./examples/purify
//	go build ./examples/purify && mpirun -n 6 ./purify
package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"

	"gonum.org/v1/gonum/lapack"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/layout"
)

const (
	atoms     = 400
	gap       = 0.5 // no energy is nearer to 0 than this
	tolerance = 1e-12
	mostSteps = 100
)

// hamiltonian has two kinds of atom in turn, each coupled to its neighbours.
func hamiltonian(i, j int) float64 {
	switch (i - j + atoms) % atoms {
	case 0:
		if i%2 == 0 {
			return gap
		}
		return -gap
	case 1, atoms - 1:
		return -1
	}
	return 0
}

// purify returns the density matrix of a Hamiltonian. The steps within a cmp.Or all run, even
// after an error, which is harmless because they write only matrices that are then dropped.
func purify(ctx *cosma.Context, h *cosma.Matrix[float64]) (*cosma.Matrix[float64], error) {
	radius, err := h.Norm(lapack.MaxRowSum) // no energy is further from 0
	if err != nil {
		return nil, err
	}
	p, err1 := h.Clone()
	defect, err2 := h.NewLike()
	next, err3 := h.NewLike()
	if err := cmp.Or(err1, err2, err3); err != nil {
		return nil, err
	}
	defer defect.Close()

	// P = (I − H/radius)/2 maps the occupied, negative energies above ½ and the others below.
	if err := cmp.Or(p.Scale(-0.5/radius), p.AddDiag(0.5)); err != nil {
		return nil, err
	}
	for range mostSteps {
		err := cmp.Or(
			cosma.Redistribute(ctx, 1, p, 0, defect),
			cosma.Gemm(ctx, -1, p, p, 1, defect), // defect = P − P²
		)
		if err != nil {
			return nil, err
		}
		size, err := defect.Norm(lapack.Frobenius) // the same on all ranks
		if err != nil {
			return nil, err
		}
		if size < tolerance {
			return p, next.Close()
		}
		err = cmp.Or(
			cosma.Redistribute(ctx, 1, p, 0, next),
			cosma.Redistribute(ctx, -1, defect, 1, next), // next = P²
			cosma.Gemm(ctx, 2, p, defect, 1, next),       // next = P² + 2P·(P − P²) = 3P² − 2P³
		)
		if err != nil {
			return nil, err
		}
		p, next = next, p
	}
	return nil, fmt.Errorf("‖P − P²‖ is not below %g after %d steps: some energy is too near to 0", tolerance, mostSteps)
}

func run(world comm.Comm) error {
	ctx, err := cosma.New(world)
	if err != nil {
		return err
	}
	defer ctx.Close()
	h, err := cosma.NewMatrix[float64](ctx, layout.EvenColSlabs(atoms, atoms, ctx.Size()))
	if err != nil {
		return err
	}
	if err := h.Fill(hamiltonian); err != nil {
		return err
	}
	p, err := purify(ctx, h)
	if err != nil {
		return err
	}
	electrons, err1 := p.Trace()
	energy, err2 := cosma.Dot(ctx, p, h) // the trace of P·H
	if err := cmp.Or(err1, err2); err != nil {
		return err
	}
	if ctx.Rank() == 0 {
		fmt.Printf("electrons %.9f, energy %.9f\n", electrons, energy)
	}
	return nil
}

func main() {
	world, err := mpi.Init() // without a launcher, one rank
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(run(world), mpi.Finalize()); err != nil {
		log.Fatal(err)
	}
}
