package cosma

import (
	"cmp"
	"math"
	"os"
	"slices"

	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/gpu"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/wire"
)

// machine is what all ranks know of each other. Plans depend on nothing else,
// so every rank makes the same ones.
type machine struct {
	cluster    engine.Cluster
	seats      []seat
	nodeCount  int
	neighbours []int  // the ranks of this node
	threads    int    // of this rank
	cores      int    // of all ranks
	spare      int64  // the bytes that the poorest rank can count on
	notSharing string // why cluster.Sharing is false
}

// seat is what a rank tells the others about itself.
type seat struct {
	Host, Node           string
	CPUs                 []int
	Memory, AddressSpace int64
	Devices              []gpu.Info
	NoGPU                string // why there are none
}

func (c *Context) ownSeat() seat {
	s := seat{Node: c.config.Node, CPUs: host.CPUs(), Memory: host.AvailableMemory(), AddressSpace: host.AddressSpace()}
	s.Host, _ = os.Hostname() // without one, sharing memory is tried, and may fail
	if s.NoGPU = "the back end is " + c.config.Backend; c.config.Backend == string(Auto) || c.config.Backend == string(GPU) {
		var err error
		if s.Devices, err = c.config.driver.Devices(); err != nil {
			s.Devices, s.NoGPU = nil, err.Error()
		} else {
			s.NoGPU = "CUDA sees no device"
		}
	}
	return s
}

// survey finds where the ranks are. COSMA_NODE can divide a host into nodes, but
// its CPUs and memory are still divided among all its ranks.
func (c *Context) survey() (err error) {
	if c.seats, err = wire.Gather(c.conn, "New", c.ownSeat()); err != nil {
		return err
	}
	nodes, onHost := map[[2]string]int{}, map[string][][]int{}
	for _, s := range c.seats {
		name := [2]string{s.Host, s.Node}
		if _, ok := nodes[name]; !ok {
			nodes[name] = len(nodes)
		}
		c.cluster.Nodes, onHost[s.Host] = append(c.cluster.Nodes, nodes[name]), append(onHost[s.Host], s.CPUs)
	}
	c.nodeCount, c.spare = len(nodes), math.MaxInt64
	for rank, s := range c.seats {
		if c.isNear(rank) {
			c.neighbours = append(c.neighbours, rank)
		}
		c.spare = min(c.spare, s.spare(len(onHost[s.Host]), c.conn.Info().InProcess))
	}
	for _, cpus := range onHost {
		c.cores += len(slices.Compact(slices.Sorted(slices.Values(slices.Concat(cpus...)))))
	}
	own := c.seats[c.Rank()]
	c.threads = host.Share(own.CPUs, onHost[own.Host])
	if c.cluster.Sharing = c.config.SharedMemory; !c.config.SharedMemory {
		c.notSharing = "COSMA_SHARED_MEMORY is OFF"
	}
	return nil
}

// spare returns a rank's share of the memory that was free, less a margin.
func (s seat) spare(ranksOnHost int, oneProcess bool) int64 {
	memory, space := cmp.Or(s.Memory, math.MaxInt64)/int64(ranksOnHost), cmp.Or(s.AddressSpace, math.MaxInt64)
	if oneProcess {
		space /= int64(ranksOnHost)
	}
	return max(1, min(memory, space)/20*19)
}

func (c *Context) isNear(rank int) bool { return c.cluster.Nodes[rank] == c.cluster.Nodes[c.Rank()] }

// stopSharing turns to messages for good. All ranks do so together.
func (c *Context) stopSharing(reason error) {
	c.cluster.Sharing, c.notSharing = false, reason.Error()
	c.cache.Purge()
	if c.Rank() == 0 {
		c.log.Warn("shared memory is not usable, so ranks send messages instead", "cause", reason)
	}
}

// byNode sorts ranks node by node, and counts those on each.
func (m *machine) byNode(ranks []int) (sorted, counts []int) {
	nodes := m.cluster.Nodes
	sorted = slices.SortedStableFunc(slices.Values(ranks), func(a, b int) int { return cmp.Compare(nodes[a], nodes[b]) })
	for i, rank := range sorted {
		if i == 0 || nodes[rank] != nodes[sorted[i-1]] {
			counts = append(counts, 0)
		}
		counts[len(counts)-1]++
	}
	return sorted, counts
}
