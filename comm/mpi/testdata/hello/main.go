// Hello gathers all ranks' numbers and says who it is. With the argument "abort"
// rank 1 ends the job with status 7 instead, and with "stall" it never joins.
package main

import (
	"fmt"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/internal/libmpi"
	"github.com/gocosma/gocosma/internal/wire"
)

func main() {
	world := must(mpi.Init())
	if world.Rank() == 1 && len(os.Args) > 1 {
		if os.Args[1] == "stall" {
			time.Sleep(time.Hour)
		}
		log.Print("giving up")
		mpi.Abort(7)
	}
	link := must(wire.Open(world))
	conn := must(wire.NewConn(link, slog.Default(), 0))
	ranks := must(wire.Gather(conn, "gather", world.Rank()))
	d := libmpi.Describe()
	fmt.Printf("ranks %v, launched %v by %q on %s\n", ranks, mpi.Launched(), d.Launcher, d.ABI)
	if d.Launcher != "" {
		fmt.Printf("rank %d is %d of %d on its host\n", world.Rank(), link.Info().HostRank, link.Info().HostRanks)
	}
	must(0, conn.Close())
	must(0, mpi.Finalize())
}

func must[V any](v V, err error) V {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
