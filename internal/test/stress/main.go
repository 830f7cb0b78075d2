// Stress runs the campaigns that are too long for the tests, which run their
// short forms. See docs/testing.md.
//
//	stress products [--count 10000] [--seed 0]
//	mpirun -n 4 stress soak [--count 10000] [--seed 0]
//	mpirun -n 2 stress big
package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/internal/cli"
	"github.com/gocosma/gocosma/internal/wire"
)

func main() {
	count := 10_000
	seed := 0
	pflag.Var(cli.Value(&count, cli.Count, "N"), "count", "how many products to make")
	pflag.Var(cli.Value(&seed, cli.Size, "N"), "seed", "the seed of the first product; the next has the next")
	patience := pflag.Duration("patience", time.Minute, "the time after which one of the products counts as hanging")
	pflag.Parse()
	var err error
	switch pflag.Arg(0) {
	case "products":
		err = products(os.Stdout, uint64(seed), count, *patience)
	case "soak":
		err = onMPI(func(world comm.Comm, conn *wire.Conn) error {
			return soak(os.Stdout, world, conn, uint64(seed), count)
		})
	case "big":
		err = onMPI(func(world comm.Comm, conn *wire.Conn) error {
			return big(os.Stdout, world, bigRows)
		})
	default:
		err = errors.New("name a campaign: products, soak or big")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "stress:", err)
		os.Exit(1)
	}
}

func onMPI(campaign func(comm.Comm, *wire.Conn) error) error {
	world, err := mpi.Init()
	if err != nil {
		return err
	}
	return cmp.Or(withConn(world, campaign), mpi.Finalize())
}

// withConn gives a campaign a connection of its own, on which to agree.
func withConn(world comm.Comm, campaign func(comm.Comm, *wire.Conn) error) error {
	link, err := wire.Open(world)
	if err != nil {
		return err
	}
	conn, err := wire.NewConn(link, slog.Default(), 0)
	if err != nil {
		return err
	}
	return cmp.Or(campaign(world, conn), conn.Close())
}
