package cosma

import (
	"cmp"
	"math"
	"os"
	"slices"

	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/wire"
)

// machine is what all ranks know of each other. Plans depend on nothing else,
// so every rank makes the same ones.
type machine struct {
	cluster     engine.Cluster
	seats       []seat
	nodeCount   int
	neighbours  []int  // the ranks of this node
	ranksOnHost int    // of this rank's host, which COSMA_NODE may divide
	threads     int    // of this rank
	cores       int    // of all ranks
	room        room   // of the poorest rank
	notSharing  string // why cluster.Sharing is false
}

// room is the bytes of host memory that a rank can count on.
type room struct {
	// fair leaves the job's other ranks on the host their share, even those outside
	// this context, and leaves the program half of its address space.
	fair int64
	// most is what it takes if a product needs it.
	most int64
}

// seat is what a rank tells the others about itself.
type seat struct {
	Host, Node           string
	CPUs                 []int
	Socket               string // empty if the CPUs are on several
	Memory, AddressSpace int64

	// JobRanks counts the whole job's ranks on the host, if the launcher says, and
	// JobRank is this one's number among them. EvenShare is the threads of each.
	JobRank, JobRanks, EvenShare int

	Devices    []device.Info
	NoGPU      string // why there are none
	NearGPUs   []int  // the ordinals of those on this rank's sockets
	CurrentGPU int    // the one that the program has made current, or -1
}

func (c *Context) ownSeat() seat {
	link := c.conn.Info()
	s := seat{
		Node:         c.config.Node,
		CPUs:         host.CPUs(),
		Memory:       host.AvailableMemory(),
		AddressSpace: host.AddressSpace(),
		JobRank:      link.HostRank,
		JobRanks:     link.HostRanks,
		CurrentGPU:   -1,
	}
	s.Host, _ = os.Hostname() // without one, sharing memory is tried, and may fail
	if !link.InProcess {
		s.Socket = host.Socket(s.CPUs)
	}
	if s.JobRanks > 1 {
		s.EvenShare = host.EvenShare(s.JobRanks)
	}
	s.NoGPU = "the back end is " + c.config.Backend
	if c.config.Backend == string(Auto) || c.config.Backend == string(GPU) {
		s.findGPUs(c.config.driver)
	}
	return s
}

func (s *seat) findGPUs(driver device.Driver) {
	devices, err := driver.Devices()
	if err != nil {
		s.NoGPU = err.Error()
		return
	}
	s.Devices = devices
	s.NoGPU = "CUDA sees no device"
	for ordinal, dev := range devices {
		if host.IsNear(s.CPUs, dev.BusID) {
			s.NearGPUs = append(s.NearGPUs, ordinal)
		}
	}
	current, ok := driver.Current()
	if ok {
		s.CurrentGPU = current
	}
}

// survey finds where the ranks are. COSMA_NODE can divide a host into nodes, but
// its CPUs and memory are still divided among all its ranks.
func (c *Context) survey() error {
	all, err := wire.Summarize(c.conn, "New", c.ownSeat(), func(seats []seat) census {
		return takeCensus(seats, c.conn.Info().InProcess)
	})
	if err != nil {
		return err
	}
	own := all.seats[c.Rank()]
	onHost := all.hosts[own.Host]
	c.seats = all.seats
	c.cluster.Nodes = all.nodeOf
	c.nodeCount = len(all.ranksOf)
	c.neighbours = all.ranksOf[all.nodeOf[c.Rank()]]
	c.ranksOnHost = onHost.Ranks()
	c.cores = all.cores
	c.room = all.room
	c.threads = onHost.Share(own.CPUs)
	if own.hasOutsiders(c.ranksOnHost) {
		c.threads = min(c.threads, own.EvenShare)
	}
	c.cluster.Sharing = c.config.SharedMemory
	if !c.config.SharedMemory {
		c.notSharing = "COSMA_SHARED_MEMORY is OFF"
	}
	return nil
}

// census is what follows from the seats, for all ranks alike.
type census struct {
	seats   []seat
	nodeOf  []int   // by rank
	ranksOf [][]int // by node
	hosts   map[string]*host.Crowd
	cores   int
	room    room
}

func takeCensus(seats []seat, oneProcess bool) census {
	type nodeName struct{ host, node string }
	all := census{seats: seats, hosts: map[string]*host.Crowd{}, room: room{fair: math.MaxInt64, most: math.MaxInt64}}
	nodes := map[nodeName]int{}
	for rank, s := range seats {
		name := nodeName{host: s.Host, node: s.Node}
		if _, ok := nodes[name]; !ok {
			nodes[name] = len(nodes)
			all.ranksOf = append(all.ranksOf, nil)
		}
		node := nodes[name]
		all.nodeOf = append(all.nodeOf, node)
		all.ranksOf[node] = append(all.ranksOf[node], rank)
		if all.hosts[s.Host] == nil {
			all.hosts[s.Host] = new(host.Crowd)
		}
		all.hosts[s.Host].Add(s.CPUs)
	}
	counted := map[string]bool{}
	for _, s := range seats {
		crowd := all.hosts[s.Host]
		own := s.room(crowd.Ranks(), oneProcess)
		all.room = room{fair: min(all.room.fair, own.fair), most: min(all.room.most, own.most)}
		if counted[s.Host] {
			continue
		}
		counted[s.Host] = true
		cores := crowd.CPUs()
		if s.hasOutsiders(crowd.Ranks()) {
			cores = min(cores, s.EvenShare*crowd.Ranks())
		}
		all.cores += cores
	}
	return all
}

// hasOutsiders reports whether the job has more ranks on the host than the context has.
func (s seat) hasOutsiders(ranksOnHost int) bool { return s.JobRanks > ranksOnHost }

// room returns a rank's share of the memory that was free, less a margin.
func (s seat) room(ranksOnHost int, oneProcess bool) room {
	const unlimited = math.MaxInt64 / 2
	memory := cmp.Or(s.Memory, unlimited)
	space := cmp.Or(s.AddressSpace, unlimited)
	if oneProcess {
		space /= int64(ranksOnHost)
	}
	lessMargin := func(bytes int64) int64 { return max(1, bytes/20*19) }
	return room{
		fair: lessMargin(min(memory/int64(max(ranksOnHost, s.JobRanks)), space/2)),
		most: lessMargin(min(memory/int64(ranksOnHost), space)),
	}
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
