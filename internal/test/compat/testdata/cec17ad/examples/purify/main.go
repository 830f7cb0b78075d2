// Purify finds the density matrix of a ring of atoms without diagonalising its
// Hamiltonian. McWeeny's iteration, P ← 3P² − 2P³, drives every eigenvalue of P
// to 0 or 1. One plan serves all of its products, and each result is an operand
// of the next.
//
//	go run ./examples/purify
//	go build ./examples/purify && mpirun -n 6 ./purify
package main

import (
	"errors"
	"fmt"
	"log"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/layout"
)

const (
	atoms  = 400
	gap    = 0.5     // no energy is nearer to 0 than this
	radius = gap + 2 // and none is further
)

// hamiltonian has two kinds of atom in turn, each coupled to its neighbours.
func hamiltonian(i, j int) float64 {
	switch (i - j + atoms) % atoms {
	case 0:
		return gap * float64(1-2*(i%2))
	case 1, atoms - 1:
		return -1
	}
	return 0
}

// firstGuess maps the occupied, negative energies above ½ and the others below.
func firstGuess(i, j int) float64 {
	if i == j {
		return 0.5 - hamiltonian(i, j)/(2*radius)
	}
	return -hamiltonian(i, j) / (2 * radius)
}

// purify returns the density matrix on rank 0.
func purify(ctx *cosma.Context) (density layout.Array[float64], err error) {
	columns := layout.BlockCyclic{Rows: atoms, Cols: atoms, BlockRows: atoms, BlockCols: 32, GridRows: 1, GridCols: ctx.Size()}
	p, err1 := cosma.NewMatrix[float64](ctx, columns)
	square, err2 := cosma.NewMatrix[float64](ctx, columns)
	next, err3 := cosma.NewMatrix[float64](ctx, columns)
	if err := errors.Join(err1, err2, err3); err != nil {
		return density, err
	}
	plan, err := cosma.PlanFor(ctx, p, p, square)
	if err != nil {
		return density, err
	}
	err = p.Fill(firstGuess)
	// The eigenvalue at the edge of the gap is the last to converge.
	for edge := 0.5 - gap/(2*radius); edge > 1e-15 && err == nil; edge *= edge * (3 - 2*edge) {
		err = errors.Join(
			plan.Multiply(1, p, p, 0, square),
			cosma.Redistribute(ctx, 1, square, 0, next),
			plan.Multiply(-2, square, p, 3, next),
		)
		p, next = next, p
	}
	if err != nil {
		return density, err
	}
	return p.Gather(0)
}

func run(c comm.Comm) error {
	ctx, err := cosma.New(c)
	if err != nil {
		return err
	}
	defer ctx.Close()
	density, err := purify(ctx)
	if err != nil || ctx.Rank() != 0 {
		return err
	}
	var electrons, energy float64
	for i := range atoms {
		electrons += density.At(i, i)
		for j := range atoms {
			energy += density.At(i, j) * hamiltonian(j, i)
		}
	}
	fmt.Printf("electrons %.9f, energy %.9f\n", electrons, energy)
	return nil
}

// onRanks uses the ranks of a launcher, or else four goroutines.
func onRanks(f func(comm.Comm) error) error {
	if !mpi.Launched() {
		return comm.Run(4, f)
	}
	world, err := mpi.Init()
	if err != nil {
		return err
	}
	return errors.Join(f(world), mpi.Finalize())
}

func main() {
	if err := onRanks(run); err != nil {
		log.Fatal(err)
	}
}
