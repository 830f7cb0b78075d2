package transport

import (
	"errors"
	"fmt"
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

const connectActivity = "connecting the GPUs"

// connector is the state of Connect.
type connector struct {
	conn   *wire.Conn
	config settings.GPU
	own    Endpoint

	roster    roster
	handles   map[int]device.Handle // of the workspaces of this node's members, by rank
	transport *Transport
}

// A path is a carrier that may be opened.
type path struct {
	key      string // in COSMA_GPU_TRANSPORT
	name     string // in reports
	nodeOnly bool   // it does not reach other nodes
	// open is collective, and fails on all ranks or on none.
	open func(*connector) (carrier, error)
}

// paths lists the best first.
var paths = []path{
	{key: "ipc", name: "CUDA IPC", nodeOnly: true, open: (*connector).openIPC},
	{key: "nccl", name: "NCCL", open: (*connector).openRing},
	{key: "mpi", name: "GPU-aware MPI", open: (*connector).openAware},
	{key: "staging", name: "pinned staging", open: (*connector).openStager},
}

// Connect is collective. All ranks try the same paths and agree on the first
// that works for all: IPC within a node, and otherwise NCCL, a GPU-aware MPI or
// staging. If the settings name a path, it is that one or an error.
func Connect(conn *wire.Conn, nodes []int, config settings.GPU, own Endpoint) (*Transport, error) {
	t := &Transport{link: conn.Link, device: own.Device, nodes: nodes, copies: newCopyQueues()}
	c := &connector{conn: conn, config: config, own: own, transport: t}
	if err := c.meet(); err != nil {
		return nil, err
	}
	if err := c.choose(); err != nil {
		err = errors.Join(err, t.Abort())
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func (c *connector) isMember() bool { return c.own.Device != nil }

// choose opens paths until all members are connected, and names the transport.
func (c *connector) choose() error {
	var used, refused []string
	for _, p := range paths {
		if c.config.Transport != "auto" && c.config.Transport != p.key {
			continue
		}
		r, err := p.open(c)
		if c.conn.Broken() != nil {
			return c.conn.Broken()
		}
		if err != nil {
			refused = append(refused, fmt.Sprintf("no %s: %v", p.name, err))
			continue
		}
		used = append(used, p.name)
		c.transport.assign(r, p.nodeOnly)
		if !p.nodeOnly || c.membersShareANode() {
			c.transport.Name = describe(used, refused)
			return nil
		}
		if c.config.Transport == p.key {
			refused = append(refused, "the GPUs are on several nodes")
		}
	}
	return fmt.Errorf("COSMA_GPU_TRANSPORT=%s cannot be used: %s", c.config.Transport, strings.Join(refused, "; "))
}

// describe names the paths in use, and says why better ones are not.
func describe(used, refused []string) string {
	name := strings.Join(used, " on a node, otherwise ")
	if len(refused) > 0 {
		name += " (" + strings.Join(refused, "; ") + ")"
	}
	return name
}

func (c *connector) membersShareANode() bool {
	nodes, members := c.transport.nodes, c.roster.Members
	isElsewhere := func(rank int) bool { return nodes[rank] != nodes[members[0]] }
	return !slices.ContainsFunc(members, isElsewhere)
}

func (c *connector) hold(h holder) { c.transport.holders = append(c.transport.holders, h) }

func (c *connector) openIPC() (carrier, error) {
	p := &ipc{transport: c.transport, workspace: c.own.Workspace, peers: map[int]unsafe.Pointer{}, toCopies: newTurnstile()}
	c.hold(p)
	err := c.roster.NoIPC.err()
	if err == nil && c.isMember() {
		err = c.importWorkspaces(p)
	}
	return p, c.conn.Check(connectActivity, err)
}

// importWorkspaces maps those of the node's other members.
func (c *connector) importWorkspaces(p *ipc) error {
	for peer, handle := range c.handles {
		if peer == c.conn.Rank() {
			continue
		}
		ptr, err := c.own.Device.Import(handle)
		if err != nil {
			return err
		}
		p.peers[peer] = ptr
	}
	return nil
}

func (c *connector) openRing() (carrier, error) {
	if err := c.roster.NoNCCL.err(); err != nil {
		return nil, err
	}
	members := c.roster.Members
	r := &ring{device: c.own.Device, members: members}

	// Every member makes an id, to find out that it has NCCL. The first one's is used.
	var id device.RingID
	var err error
	if c.isMember() {
		id, err = c.own.Device.NewRingID()
	}
	if err := c.conn.Check(connectActivity, err); err != nil {
		return nil, err
	}
	id, err = wire.Broadcast(c.conn, connectActivity, members[0], id)
	if err == nil && c.isMember() {
		r.nccl, err = c.own.Device.JoinRing(id, len(members), r.numberOf(c.conn.Rank()))
		if err == nil {
			c.hold(r)
		}
	}
	err = c.conn.Check(connectActivity, err)
	if err != nil {
		err = errors.Join(err, c.transport.Abort()) // closing it would wait for the ranks that could not join
	}
	return r, err
}

func (c *connector) openAware() (carrier, error) {
	err := c.roster.NoMPI.err()
	c.transport.isAware = err == nil && c.isMember()
	return aware{transport: c.transport}, err
}

func (c *connector) openStager() (carrier, error) {
	var s *stager
	var err error
	if c.isMember() {
		bytes := min(int(c.config.Staging), 2*stagingSlots*c.own.Largest)
		s, err = newStager(c.transport, bytes)
		if err == nil {
			c.hold(s)
		}
	}
	return s, c.conn.Check(connectActivity, err)
}
