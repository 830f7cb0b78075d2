package mpi_test

import (
	"fmt"
	"log"

	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/cosma"
)

// The same binary runs under mpirun, mpiexec or srun, or alone as one rank.
func ExampleInit() {
	world, err := mpi.Init()
	if err != nil {
		log.Fatal(err)
	}
	defer mpi.Finalize()

	ctx, err := cosma.New(world)
	if err != nil {
		log.Fatal(err)
	}
	defer ctx.Close()
	fmt.Printf("rank %d of %d, over %s\n", ctx.Rank(), ctx.Size(), ctx.Info().Transport)
}
