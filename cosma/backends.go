package cosma

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/backend/cpu"
	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/wire"
)

// backends holds what multiplies on this rank, and who does so on the GPUs.
type backends struct {
	cpu      *cpu.BLAS // nil with the GPU back end
	cpu3M    *cpu.BLAS // for complex products, if 3M is on
	no3M     error
	isGonum  bool // on this rank
	anyGonum bool
	notes    []string

	roles   []device.Role
	drivers []int             // the ranks that compute on a GPU
	crews   map[int][]int     // by driver: the ranks that share its GPU
	device  *pipeline.Backend // nil until this rank needs it
	driving bool              // all drivers have opened theirs
	gaveUp  bool              // they once could not, so Auto keeps to the CPU
}

func (c *Context) openBackends() error {
	c.assignGPUs()
	c.notes = c.placementNotes()
	if c.conn.Info().HostRanks > c.ranksOnHost {
		c.notes = append(c.notes, fmt.Sprintf("the context has %d of the job's %d ranks on this host, and keeps to their share of its cores and memory: if the others are idle, set OMP_NUM_THREADS",
			c.ranksOnHost, c.conn.Info().HostRanks))
	}
	if c.config.Backend == string(GPU) {
		return c.startDrivers()
	}
	err := c.openCPU()
	c.anyGonum = c.isGonum
	return c.conn.Agree(wire.Ballot{Step: "New", Err: err}, wire.Any(&c.anyGonum))
}

func (c *Context) openCPU() (err error) {
	c.isGonum = c.config.Backend == string(Gonum)
	if !c.isGonum {
		c.cpu, err = cpu.Vendor(c.config.BLASLib)
		c.isGonum = errors.Is(err, cpu.ErrNotFound) && c.config.Backend == string(Auto) && c.config.BLASLib == ""
		if c.isGonum {
			c.notes = append(c.notes, err.Error())
		} else if err != nil {
			return err
		}
	}
	if c.isGonum {
		c.cpu = cpu.Gonum()
	}
	c.cpu.SetThreads(c.threads)
	if c.config.ThreeM {
		c.cpu3M, c.no3M = c.cpu.With3M()
	}
	return nil
}

func (c *Context) assignGPUs() {
	c.crews = map[int][]int{}
	ranksOnHost := map[string]int{}
	for _, s := range c.seats {
		ranksOnHost[s.Host]++
	}
	seats := make([]device.Seat, len(c.seats))
	for rank, s := range c.seats {
		seat := device.Seat{Node: c.cluster.Nodes[rank], Devices: s.Devices, Near: s.NearGPUs}
		switch {
		case s.CurrentGPU >= 0:
			seat.First = s.CurrentGPU
			seat.Chosen = true
		case s.hasOutsiders(ranksOnHost[s.Host]):
			seat.First = s.JobRank // so that the job's other groups start elsewhere
			seat.Crowded = true
		}
		seats[rank] = seat
	}
	c.roles = device.Assign(seats)
	for rank := range c.roles {
		role := &c.roles[rank]
		if role.Ordinal < 0 {
			continue
		} else if c.config.GPU.AllRanks {
			role.Driver = rank
		} else {
			role.Sharers = 1
		}
		c.crews[role.Driver] = append(c.crews[role.Driver], rank)
		if role.Driver == rank {
			c.drivers = append(c.drivers, rank)
		}
	}
}

// placementNotes says where the GPUs could be used better.
func (c *Context) placementNotes() (notes []string) {
	for _, driver := range c.drivers {
		if !slices.Contains(c.seats[driver].NearGPUs, c.roles[driver].Ordinal) {
			notes = append(notes, fmt.Sprintf("rank %d drives a GPU from another socket, which slows its transfers: bind a rank to each GPU's socket", driver))
			break
		}
	}
	inUse := map[string]bool{}
	for _, driver := range c.drivers {
		inUse[c.gpuOf(driver).UUID] = true
	}
	for rank, s := range c.seats {
		isIdle := func(dev device.Info) bool { return !inUse[dev.UUID] }
		if s.CurrentGPU >= 0 && c.roles[rank].Driver != rank && slices.ContainsFunc(s.Devices, isIdle) {
			notes = append(notes, fmt.Sprintf("ranks %d and %d have made the same GPU current, and leave another unused: give each its own, or make none current",
				c.roles[rank].Driver, rank))
			break
		}
	}
	return notes
}

func (c *Context) gpuOf(rank int) device.Info { return c.seats[rank].Devices[c.roles[rank].Ordinal] }

// openDevice creates this rank's CUDA context, if it has none yet.
func (c *Context) openDevice() error {
	role := c.roles[c.Rank()]
	if c.device != nil {
		return nil
	} else if role.Ordinal < 0 {
		return fmt.Errorf("no GPU is available: %s; request one from the scheduler, or keep the product on the CPU", c.seats[c.Rank()].NoGPU)
	}
	dev, err := c.config.driver.Open(role.Ordinal)
	if err != nil {
		return fmt.Errorf("cannot open the GPU: %w", err)
	}
	c.notes = append(c.notes, dev.Info().Notes...)
	c.device = pipeline.New(dev, pipeline.Config{GPU: c.config.GPU, ThreeM: c.config.ThreeM, Threads: c.threads, Sharers: role.Sharers, Frugal: c.config.Memory > 0})
	return nil
}

// startDrivers opens the devices of the drivers. It is collective.
func (c *Context) startDrivers() (err error) {
	if c.driving {
		return nil
	}
	if len(c.drivers) == 0 || slices.Contains(c.drivers, c.Rank()) {
		err = c.openDevice()
	}
	err = c.conn.Check("opening the GPUs", err)
	c.driving = err == nil
	return err
}

// Rates of one core in double precision, in flop/s, for the choice of a back end.
const (
	vendorFlops = 35e9
	gonumFlops  = 3e9
)

// A crew is the ranks that compute a product, and how fast.
type crew struct {
	onGPU   bool
	workers []int   // node by node
	nodes   []int   // how many of them are on each
	speed   float64 // of one, relative to a core with a vendor BLAS
}

// crewFor chooses between CPU and GPU. It is collective.
func (c *Context) crewFor(size dense.MNK, kind dense.Kind, onDevice bool) (crew, error) {
	forced := onDevice || c.config.Backend == string(GPU)
	if forced || len(c.drivers) > 0 && !c.gaveUp && c.gpuIsFaster(size, kind) {
		err := c.startDrivers()
		if err == nil {
			w := crew{onGPU: true, speed: c.gpuOf(c.drivers[0]).Double / vendorFlops}
			w.workers, w.nodes = c.byNode(c.drivers)
			return w, nil
		} else if forced || c.conn.Broken() != nil {
			return crew{}, err
		}
		c.gaveUp = true
		c.notes = append(c.notes, "the GPU is not used: "+err.Error())
		if c.Rank() == 0 {
			c.log.Warn("the GPU is not used", "cause", err)
		}
	}
	all := make([]int, c.Size())
	for rank := range all {
		all[rank] = rank
	}
	w := crew{speed: max(1, float64(c.cores)/float64(c.Size()))}
	w.workers, w.nodes = c.byNode(all)
	return w, nil
}

func (c *Context) gpuIsFaster(size dense.MNK, kind dense.Kind) bool {
	rate := vendorFlops
	if c.anyGonum {
		rate = gonumFlops
	}
	rate *= float64(c.cores) * 8 / float64(kind.Real().Size())
	onCPU := kind.Flops() * float64(size.M) * float64(size.N) * float64(size.K) / rate
	// Give each GPU a slab across the longest side.
	if parts := len(c.drivers); size.K > max(size.M, size.N) {
		size.K = dense.Ceil(size.K, parts)
	} else {
		size.M, size.N = dense.Ceil(max(size.M, size.N), parts), min(size.M, size.N)
	}
	return pipeline.Estimate(size, kind, c.gpuOf(c.drivers[0])) < onCPU
}

// backendFor returns what multiplies on this rank.
func (c *Context) backendFor(w crew, kind dense.Kind) (backend.Backend, error) {
	switch {
	case w.onGPU:
		return c.device, nil
	case c.config.ThreeM && kind.IsComplex():
		return c.cpu3M, c.no3M
	}
	return c.cpu, nil
}
