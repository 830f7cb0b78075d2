// Empi shows a program built on empi that multiplies on its world and on a
// sub-communicator, and goes on using empi afterwards.
//
//	go build -tags mpi
//	mpirun -n 4 ./empi
//
// The tag is empi's: without it, empi is a one-rank dummy.
package main

import (
	"errors"
	"fmt"
	"log"
	"runtime"

	empi "github.com/emer/empi/mpi"

	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/cosma"
)

// empi's Init lets only one thread call MPI, so main stays on it.
func init() { runtime.LockOSThread() }

func main() {
	empi.Init()
	var odd []int
	for rank := 1; rank < empi.WorldSize(); rank += 2 {
		odd = append(odd, rank)
	}
	world, errWorld := empi.NewComm(nil)
	oddRanks, errOdd := empi.NewComm(odd)

	err := errors.Join(errWorld, errOdd)
	if err == nil {
		err = report("the world", world)
	}
	if err == nil && empi.WorldRank()%2 == 1 {
		err = report("the odd ranks", oddRanks)
	}
	if err != nil {
		log.Print(err)
		mpi.Abort(1)
	}
	empi.Finalize()
}

// report multiplies with cosma, and then adds up the ranks' sums with empi.
func report(name string, group *empi.Comm) error {
	const n = 300
	own, err := sumOfProduct(group, n)
	if err != nil {
		return err
	}
	total := make([]float64, 1)
	if err := group.AllReduceF64(empi.OpSum, total, []float64{own}); err != nil {
		return err
	}
	if group.Rank() == 0 {
		const indexSum = n * (n - 1) / 2
		fmt.Printf("%s, %d in all: the elements of C add up to %.0f, expected %d\n", name, group.Size(), total[0], n*indexSum*indexSum)
	}
	return nil
}

// sumOfProduct returns the sum of this rank's part of A·B, where A[i,l] = i and B[l,j] = j.
func sumOfProduct(group *empi.Comm, n int) (sum float64, err error) {
	ranks, err := mpi.FromEmpi(group)
	if err != nil {
		return 0, err
	}
	defer ranks.Free()
	ctx, err := cosma.New(ranks)
	if err != nil {
		return 0, err
	}
	defer ctx.Close()

	plan, err := cosma.NewPlan[float64](ctx, n, n, n)
	if err != nil {
		return 0, err
	}
	a, b, c, err := plan.NewMatrices()
	if err != nil {
		return 0, err
	}
	err = errors.Join(
		a.Fill(func(i, _ int) float64 { return float64(i) }),
		b.Fill(func(_, j int) float64 { return float64(j) }),
		plan.Multiply(1, a, b, 0, c),
	)
	for block := range c.Blocks() {
		for j := range block.Cols {
			for i := range block.Rows {
				sum += block.At(i, j)
			}
		}
	}
	return sum, err
}
