package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/wire"
)

// soak makes products of changing shapes while garbage is collected all the
// time, and requires what the process holds to level off. Every fourth has a
// context of its own, and the others share one.
func soak(out io.Writer, world comm.Comm, conn *wire.Conn, seed uint64, count int) error {
	oldPercent := debug.SetGCPercent(1)
	defer debug.SetGCPercent(oldPercent)
	links := &counted{}
	ranks := wire.Tap(world, links.tap)
	ctx, err := cosma.New(ranks)
	if err != nil {
		return err
	}
	const stages = 10
	var history [stages]holdings
	for stage := range history {
		from := stage * count / stages
		to := (stage + 1) * count / stages
		for i := from; i < to; i++ {
			err := soakOnce(ranks, ctx, seed+uint64(i))
			err = conn.Check("product", err)
			if err != nil {
				return errors.Join(fmt.Errorf("seed %d: %w", seed+uint64(i), err), ctx.Close())
			}
		}
		history[stage] = measure(links)
		if world.Rank() == 0 {
			fmt.Fprintf(out, "after %d products: %v\n", to, history[stage])
		}
	}
	halfway, end := history[stages/2-1], history[stages-1]
	err = conn.Check("soak", end.within(halfway))
	return cmp.Or(err, ctx.Close())
}

func soakOnce(ranks comm.Comm, shared *cosma.Context, seed uint64) error {
	defer runtime.GC()
	c := draw(seed, ranks.Size())
	// A context keeps the scratch memory of its largest call, which would look like a leak.
	if seed%4 == 0 || isLarge(seed) {
		return c.Run(ranks)
	}
	c.Memory = 0 // the shared context has no cap
	return c.RunOn(shared)
}

// holdings is the amounts of what a process could leak.
type holdings []holding

type holding struct {
	name          string
	amount, slack int // slack is the growth that runtimes and allocators account for
}

func (h holding) String() string { return fmt.Sprint(h.name, "=", h.amount) }

func measure(links *counted) holdings {
	debug.FreeOSMemory()
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	// Without /proc these count as none.
	threads, _ := os.ReadDir("/proc/self/task")
	files, _ := os.ReadDir("/proc/self/fd")
	mappings, _ := os.ReadFile("/proc/self/maps")
	return holdings{
		{name: "PSS_KiB", amount: int(host.PSS() >> 10), slack: 8 << 10},
		{name: "heap_KiB", amount: int(heap.HeapAlloc >> 10), slack: 1 << 10},
		{name: "mappings", amount: bytes.Count(mappings, []byte("\n")), slack: 32},
		{name: "files", amount: len(files)},
		{name: "communicators", amount: links.open},
		{name: "threads", amount: len(threads), slack: 2 + runtime.GOMAXPROCS(0)},
		{name: "goroutines", amount: runtime.NumGoroutine(), slack: 2 + runtime.GOMAXPROCS(0)},
	}
}

// within returns an error for each amount that has grown since before.
func (now holdings) within(before holdings) (err error) {
	for i, h := range now {
		if h.amount > before[i].amount+h.slack {
			grew := fmt.Errorf("%s grew from %d to %d in the second half", h.name, before[i].amount, h.amount)
			err = errors.Join(err, grew)
		}
	}
	return err
}

// counted counts a rank's open links. Each is an MPI communicator.
type counted struct {
	open int
}

func (c *counted) tap(link wire.Link) wire.Link {
	c.open++
	return countedLink{Link: link, owner: c}
}

type countedLink struct {
	wire.Link
	owner *counted
}

func (l countedLink) Close() error {
	l.owner.open--
	return l.Link.Close()
}
