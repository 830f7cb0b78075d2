package wire_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/test/traffic"
	"github.com/gocosma/gocosma/internal/wire"
)

// inBlocks returns the node of each rank, if they fill the nodes in order.
func inBlocks(ranks, perNode int) (nodeOf []int) {
	for rank := range ranks {
		nodeOf = append(nodeOf, rank/perNode)
	}
	return nodeOf
}

// onNodes runs f on ranks that pose as processes, and returns what each has posted.
func onNodes(t *testing.T, nodeOf []int, f func(*wire.Conn)) []traffic.Count {
	counts := make([]traffic.Count, len(nodeOf))
	require.NoError(t, comm.Run(len(nodeOf), func(world comm.Comm) error {
		link, err := wire.Open(counts[world.Rank()].Tap(world))
		require.NoError(t, err)
		conn, err := wire.NewConn(link, slog.Default(), time.Minute)
		require.NoError(t, err)
		conn.FollowNodes(nodeOf)
		f(conn)
		return conn.Close()
	}))
	return counts
}

func TestOnlyTheFirstRanksOfNodesTalkBetweenThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		ranks, mostNodes := 1+random.IntN(200), 1+random.IntN(30)
		nodeOf := []int{0}
		for len(nodeOf) < ranks {
			nodeOf = append(nodeOf, random.IntN(min(mostNodes, slices.Max(nodeOf)+2)))
		}
		counts := onNodes(t, nodeOf, func(c *wire.Conn) {
			total := int64(c.Rank())
			assert.NoError(t, c.Agree(wire.Ballot{Activity: "sum"}, wire.Sum(&total)))
			assert.EqualValues(t, ranks*(ranks-1)/2, total)
			last, err := wire.Broadcast(c, "broadcast", ranks-1, fmt.Sprint("\xff", c.Rank()))
			assert.NoError(t, err)
			assert.Equal(t, fmt.Sprint("\xff", ranks-1), last)
		})
		for rank, count := range counts {
			for peer := range count.Peers {
				isFirst := slices.Index(nodeOf, nodeOf[rank]) == rank
				assert.True(t, isFirst || nodeOf[peer] == nodeOf[rank], "ranks %d and %d", rank, peer)
			}
		}
	}
}

func TestAnAgreementTakesFewMessagesAtAnySize(t *testing.T) {
	agree := func(c *wire.Conn) { assert.NoError(t, c.Check("the test", nil)) }
	for _, ranks := range []int{64, 1024} {
		for _, perNode := range []int{1, 16, 128, 1024} {
			busiest := traffic.Busiest(onNodes(t, inBlocks(ranks, perNode), agree))
			assert.LessOrEqual(t, busiest.Messages, 2*(16+8+1), "%d ranks, %d to a node", ranks, perNode)
		}
	}
	assert.Len(t, onNodes(t, inBlocks(16, 16), agree)[0].Peers, 15, "a small node has one level")
}

func TestAnErrorCostsNoBytesPerPeer(t *testing.T) {
	received := func(ranks int) int {
		return traffic.Busiest(onNodes(t, inBlocks(ranks, 16), func(c *wire.Conn) {
			assert.EqualError(t, c.Check("failing", fmt.Errorf("error %d", c.Rank())), "rank 0: error 0")
			assert.EqualError(t, c.AgreeOn("differing", nil, fmt.Sprint("n=", c.Rank()/150)),
				"ranks disagree in differing: rank 150 has n=1, but rank 0 has n=0")
		})).BytesReceived
	}
	assert.InDelta(t, received(256), received(1024), 64)
}

// The first warning is the one that counts. Any that follow name the ranks in between.
func TestALateRankIsNamedFirstAtAnyDepth(t *testing.T) {
	nodeOf := inBlocks(54, 18) // 0 leads 18, which leads 34, which leads 35
	for _, late := range []int{0, 18, 34, 35} {
		logged := make(lines, 100)
		var ready sync.WaitGroup
		ready.Add(len(nodeOf))
		eachConn(t, len(nodeOf), slog.New(slog.NewTextHandler(logged, nil)), func(c *wire.Conn) {
			c.FollowNodes(nodeOf)
			c.Patience = 600 * time.Millisecond
			ready.Done()
			ready.Wait()
			if c.Rank() == late {
				assert.Contains(t, <-logged, fmt.Sprintf("waiting for rank %d in", late))
			}
			assert.NoError(t, c.Check("the test", nil))
		})
	}
}

func TestATimeOutDeepInTheTreeReachesAll(t *testing.T) {
	nodeOf := inBlocks(54, 18)
	var failed sync.WaitGroup
	failed.Add(len(nodeOf) - 1)
	var leave sync.WaitGroup
	leave.Add(1)
	onNodes(t, nodeOf, func(c *wire.Conn) {
		if c.Rank() == 35 {
			failed.Wait()
			leave.Done()
			return
		}
		if c.Rank() == 34 {
			c.Timeout = 20 * time.Millisecond
		}
		assert.ErrorContains(t, c.Check("the test", nil), "rank 34: timed out after 20ms waiting for rank 35")
		failed.Done()
		leave.Wait()
	})
}

func TestARankThatGetsNoConnectionTellsTheOthers(t *testing.T) {
	const ranks = 40
	var told sync.WaitGroup
	told.Add(ranks - 1)
	require.NoError(t, comm.Run(ranks, func(world comm.Comm) error {
		defer told.Wait() // so that no rank learns of it by another's return
		link, err := wire.Open(world)
		require.NoError(t, err)
		if world.Rank() == 7 {
			_, err = wire.NewConnWithoutMemory(link)
			assert.ErrorIs(t, err, mem.ErrExhausted)
			return nil
		}
		defer told.Done()
		conn, err := wire.NewConn(link, slog.Default(), time.Minute)
		require.NoError(t, err)
		err = conn.Check("the test", nil)
		assert.EqualError(t, err, "rank 7: not enough memory")
		assert.ErrorIs(t, err, wire.ErrBroken)
		return conn.Close()
	}))
}
