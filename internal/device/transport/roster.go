package transport

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/wire"
)

// roster is what all ranks know of the members: the ranks that have a device workspace.
type roster struct {
	Members              []int // in order
	NoIPC, NoNCCL, NoMPI objection
}

// objection is why a member cannot use a path. The zero objection is none.
type objection struct {
	Rank   int
	Reason string
}

// first returns the objection of the lower rank.
func (o objection) first(other objection) objection {
	if o.Reason == "" || other.Reason != "" && other.Rank < o.Rank {
		return other
	}
	return o
}

func (o objection) err() error {
	if o.Reason == "" {
		return nil
	}
	return errors.New(o.Reason)
}

// offer is what some members can do.
type offer struct {
	Members      []member
	NoIPC, NoMPI objection
}

type member struct {
	Rank int
	GPU  digest.Hash // as NCCL tells GPUs apart
}

func (o offer) merge(other offer) offer {
	return offer{Members: append(o.Members, other.Members...), NoIPC: o.NoIPC.first(other.NoIPC), NoMPI: o.NoMPI.first(other.NoMPI)}
}

// roster takes the offer of all members.
func (o offer) roster() roster {
	slices.SortFunc(o.Members, func(a, b member) int { return a.Rank - b.Rank })
	r := roster{NoIPC: o.NoIPC, NoMPI: o.NoMPI}
	rankOn := map[digest.Hash]int{}
	for _, m := range o.Members {
		r.Members = append(r.Members, m.Rank)
		other, isTaken := rankOn[m.GPU]
		if isTaken && r.NoNCCL.Reason == "" {
			r.NoNCCL = objection{Rank: m.Rank, Reason: fmt.Sprintf("ranks %d and %d share a GPU", other, m.Rank)}
		}
		rankOn[m.GPU] = m.Rank
	}
	return r
}

// meet tells all ranks the roster, and each member the handles of its node. It is collective.
func (c *connector) meet() (err error) {
	var own offer
	var handle device.Handle
	if c.isMember() {
		own, handle = c.offer()
	}
	c.roster, err = wire.Combine(c.conn, connectActivity, own, offer.merge, offer.roster)
	if err != nil || !c.isMember() {
		return err
	}
	isFar := func(rank int) bool { return !c.transport.isNear(rank) }
	near := slices.DeleteFunc(slices.Clone(c.roster.Members), isFar)
	c.handles, err = wire.Summarize(c.conn, connectActivity, near, handle, func(handles []device.Handle) map[int]device.Handle {
		byRank := map[int]device.Handle{}
		for i, rank := range near {
			byRank[rank] = handles[i]
		}
		return byRank
	})
	return err
}

// offer returns what this member can do, and the handle of its workspace.
func (c *connector) offer() (offer, device.Handle) {
	rank := c.conn.Rank()
	gpu := digest.Hash(0).Text(c.own.Device.Info().UUID + os.Getenv("NCCL_HOSTID"))
	o := offer{Members: []member{{Rank: rank, GPU: gpu}}}
	handle, err := c.own.Device.Export(c.own.Workspace)
	if err != nil {
		o.NoIPC = objection{Rank: rank, Reason: err.Error()}
	}
	link := c.conn.Info()
	if !link.DeviceAware {
		o.NoMPI = objection{Rank: rank, Reason: cmp.Or(link.DeviceUnaware, link.Name+" cannot carry GPU memory")}
	}
	return o, handle
}
