package transport

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unsafe"

	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/wire"
)

// Endpoint is a rank's end of the device transport. A rank that has no device
// workspace leaves Device nil.
type Endpoint struct {
	Device    device.Device
	Workspace unsafe.Pointer
	// Largest is the bytes of the largest workspace of any rank.
	Largest int
}

// offer is what a rank tells the others that it can do.
type offer struct {
	Member bool
	GPU    string // as NCCL tells GPUs apart
	Handle device.Handle
	// Why the rank cannot use a path.
	NoIPC, NoMPI string
}

const connectStep = "connecting the GPUs"

// connector is the state of Connect.
type connector struct {
	*Transport
	Endpoint
	conn    *wire.Conn
	nodes   []int
	config  settings.GPU
	offers  []offer
	members []int
}

// Connect is collective. All ranks try the same paths and agree on the first
// that works for all: IPC within a node, and otherwise NCCL, a GPU-aware MPI or
// staging. If the settings name a path, it is that one or an error.
func Connect(conn *wire.Conn, nodes []int, config settings.GPU, own Endpoint) (*Transport, error) {
	c := &connector{Endpoint: own, conn: conn, nodes: nodes, config: config}
	c.Transport = &Transport{link: conn.Link, device: own.Device, routes: make([]route, conn.Size())}
	var err error
	if c.offers, err = wire.Gather(conn, connectStep, c.offer()); err != nil {
		return nil, err
	}
	for rank, o := range c.offers {
		if o.Member {
			c.members = append(c.members, rank)
		}
	}
	if err := c.choose(); err != nil {
		err = errors.Join(err, c.Abort())
		return nil, errors.Join(err, c.Close())
	}
	return c.Transport, nil
}

func (c *connector) tries(path string) bool {
	return c.config.Transport == "auto" || c.config.Transport == path
}

func (c *connector) offer() offer {
	if c.Device == nil {
		return offer{}
	}
	o := offer{Member: true, GPU: c.Device.Info().UUID + os.Getenv("NCCL_HOSTID")}
	var err error
	if o.Handle, err = c.Device.Export(c.Workspace); err != nil {
		o.NoIPC = err.Error()
	}
	if link := c.link.Info(); !link.DeviceAware {
		o.NoMPI = cmp.Or(link.DeviceUnaware, link.Name+" cannot carry GPU memory")
	}
	return o
}

func (c *connector) choose() error {
	var used, refused []string
	for _, path := range []struct {
		key, name string
		open      func() (route, error)
	}{{"ipc", "CUDA IPC", c.openIPC}, {"nccl", "NCCL", c.openRing}, {"mpi", "GPU-aware MPI", c.openAware}, {"staging", "pinned staging", c.openStager}} {
		if !c.tries(path.key) {
			continue
		}
		r, err := path.open()
		if c.conn.Broken() != nil {
			return c.conn.Broken()
		} else if err != nil {
			refused = append(refused, fmt.Sprintf("no %s: %v", path.name, err))
			continue
		}
		used = append(used, path.name)
		if c.assign(r, path.key == "ipc") {
			if c.Name = strings.Join(used, " on a node, otherwise "); refused != nil {
				c.Name += " (" + strings.Join(refused, "; ") + ")"
			}
			return nil
		}
		if c.config.Transport == "ipc" {
			refused = append(refused, "the GPUs are on several nodes")
		}
	}
	return fmt.Errorf("COSMA_GPU_TRANSPORT=%s cannot be used: %s", c.config.Transport, strings.Join(refused, "; "))
}

// assign gives a route to the peers that have none, and reports whether that
// connects all members.
func (c *connector) assign(r route, nodeOnly bool) bool {
	for _, peer := range c.members {
		if c.routes[peer] == nil && (!nodeOnly || c.nodes[peer] == c.nodes[c.link.Rank()]) {
			c.routes[peer] = r
		}
	}
	return !nodeOnly || !slices.ContainsFunc(c.members, func(rank int) bool { return c.nodes[rank] != c.nodes[c.members[0]] })
}

// objection returns the first reason that a member gives.
func (c *connector) objection(reason func(offer) string) error {
	for _, o := range c.offers {
		if reason(o) != "" {
			return errors.New(reason(o))
		}
	}
	return nil
}

func (c *connector) openIPC() (route, error) {
	err := c.objection(func(o offer) string { return o.NoIPC })
	c.ipc = &ipc{Transport: c.Transport, base: c.Workspace, peers: map[int]unsafe.Pointer{}}
	for _, peer := range c.members {
		if me := c.link.Rank(); err == nil && c.Device != nil && peer != me && c.nodes[peer] == c.nodes[me] {
			var ptr unsafe.Pointer
			if ptr, err = c.Device.Import(c.offers[peer].Handle); err == nil {
				c.ipc.peers[peer] = ptr
			}
		}
	}
	return c.ipc, c.conn.Check(connectStep, err)
}

func (c *connector) openRing() (route, error) {
	r, gpus := &ring{device: c.Device, member: map[int]int{}}, map[string]int{}
	for i, rank := range c.members {
		if other, ok := gpus[c.offers[rank].GPU]; ok {
			return nil, fmt.Errorf("ranks %d and %d share a GPU", other, rank)
		}
		r.member[rank], gpus[c.offers[rank].GPU] = i, rank
	}
	var id device.RingID
	var err error
	if c.Device != nil {
		id, err = c.Device.NewRingID() // on every member, to find that it has NCCL
	}
	if err := c.conn.Check(connectStep, err); err != nil {
		return nil, err
	}
	ids, err := wire.Gather(c.conn, connectStep, id)
	if err == nil && c.Device != nil {
		if r.Ring, err = c.Device.JoinRing(ids[c.members[0]], len(c.members), r.member[c.link.Rank()]); err == nil {
			c.ring = r
		}
	}
	err = c.conn.Check(connectStep, err)
	if err != nil {
		err = errors.Join(err, c.Abort()) // closing it would wait for the ranks that could not join
	}
	return r, err
}

func (c *connector) openAware() (route, error) {
	err := c.objection(func(o offer) string { return o.NoMPI })
	c.isAware = err == nil && c.Device != nil
	return aware{c.Transport}, err
}

func (c *connector) openStager() (route, error) {
	var err error
	if c.Device != nil {
		c.stager, err = newStager(c.Transport, min(int(c.config.Staging), 2*stagingSlots*c.Largest))
	}
	return c.stager, c.conn.Check(connectStep, err)
}
