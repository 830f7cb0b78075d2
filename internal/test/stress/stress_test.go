package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/test/cases"
	"github.com/gocosma/gocosma/internal/test/testenv"
	"github.com/gocosma/gocosma/internal/wire"
)

func TestProducts(t *testing.T) {
	var out strings.Builder
	require.NoError(t, products(&out, 0, 101, time.Minute), "%s", &out)
	assert.Regexp(t, `^101 products, \d{3} runs with a fault, 0 failures`, out.String())
}

func TestTheSeedsCoverEveryRoutineSmallAndLarge(t *testing.T) {
	small, large := map[string]int{}, map[string]int{}
	for seed := range uint64(10_000) {
		c := draw(seed, 4)
		if max(c.M, c.N) < 200 {
			small[c.Routine.Name]++
		} else {
			large[c.Routine.Name]++
		}
	}
	for _, name := range cases.Routines {
		assert.Greater(t, small[name], 250, name)
		assert.Greater(t, large[name], 5, name)
	}
	assert.Greater(t, small[""], 6000, "products and redistributions")
}

func barrier(_ comm.Comm, conn *wire.Conn) error { return conn.Check("barrier", nil) }

func TestTheCampaignCanFail(t *testing.T) {
	for want, run := range map[string]func(comm.Comm) error{
		"wrong result": func(c comm.Comm) error {
			return errors.Join(withConn(c, barrier), cases.ErrWrong)
		},
		"reported no fault": func(c comm.Comm) error {
			_ = withConn(c, barrier)
			return nil
		},
		"something else": func(c comm.Comm) error {
			if withConn(c, barrier) != nil {
				return errors.New("something else")
			}
			return nil
		},
		"hang": func(c comm.Comm) error {
			return withConn(c, func(c comm.Comm, conn *wire.Conn) error {
				if c.Rank() == 0 {
					return nil
				}
				return barrier(c, conn)
			})
		},
	} {
		patience := time.Minute
		if want == "hang" {
			patience = 100 * time.Millisecond
		}
		p := product{ranks: 2, run: run, patience: patience, random: rand.New(rand.NewPCG(1, 1))}
		_, err := p.attack()
		assert.ErrorContains(t, err, want)
	}
}

// recorder notes the order in which messages reach the transport.
type recorder struct {
	wire.Link
	counts []int
}

func (r *recorder) Send(_, _ int, b wire.Buffer) (wire.Request, error) {
	r.counts = append(r.counts, b.Count)
	return 0, nil
}

func (r *recorder) Test(wire.Request) (bool, error) { return true, nil }

func TestUnrulyLinksReorderOnlyBetweenLanes(t *testing.T) {
	const messages, tags = 200, 3
	beneath := new(recorder)
	link := &unrulyLink{Link: beneath, owner: &unruly{random: rand.New(rand.NewPCG(1, 1))}}
	for i := range messages {
		_, err := link.Send(1, i%tags, wire.Buffer{Count: i, Kind: dense.Byte})
		require.NoError(t, err)
	}
	for request := range wire.Request(messages) {
		for done := false; !done; {
			done, _ = link.Test(request)
		}
	}
	require.Len(t, beneath.counts, messages)
	assert.False(t, slices.IsSorted(beneath.counts))
	var lanes [tags][]int
	for _, i := range beneath.counts {
		lanes[i%tags] = append(lanes[i%tags], i)
	}
	for _, lane := range lanes {
		assert.IsIncreasing(t, lane)
	}
}

func TestSoak(t *testing.T) {
	if testing.Short() {
		t.Skip("rebuilds the module with cgocheck2")
	}
	launchers := []testenv.Launcher{testenv.OpenMPI(t), testenv.MPICH(t)}
	program := filepath.Join(t.TempDir(), "stress")
	build := testenv.Command(t, []string{"GOEXPERIMENT=cgocheck2"}, "go", "build", "-buildvcs=false", "-o", program, ".")
	testenv.Output(t, build)
	for _, launcher := range launchers {
		output := testenv.Output(t, launcher.Command(t, 2, nil, program, "soak", "--count", "300"))
		assert.Regexp(t, `after 300 products: .*communicators=1 `, output, launcher.Name)
	}
}

func TestALeakIsNoticed(t *testing.T) {
	require.NoError(t, comm.Run(1, func(world comm.Comm) error {
		links := &counted{}
		before := measure(links)
		link, err := wire.Open(wire.Tap(world, links.tap))
		leak := make([]byte, 4<<20)
		grown := fmt.Sprint(measure(links).within(before))
		assert.Contains(t, grown, "communicators grew from 0 to 1")
		assert.Contains(t, grown, "heap_KiB grew")
		runtime.KeepAlive(leak)
		return cmp.Or(err, link.Close())
	}))
}

func TestBigInSmall(t *testing.T) {
	assert.NoError(t, comm.Run(2, func(world comm.Comm) error {
		return withConn(world, func(world comm.Comm, conn *wire.Conn) error {
			return big(io.Discard, world, 1000)
		})
	}))
}
