package machine

import (
	"slices"

	"github.com/gocosma/gocosma/internal/device"
)

// request is what decides which GPU a rank gets.
type request struct {
	node    int
	devices []device.Info
	// near lists the ordinals of the devices on the sockets of the rank's CPUs.
	near []int
	// first is the ordinal that the rank takes if all are equally busy.
	first int
	// chosen says that the program has made that device current, so that the
	// rank takes it in any case.
	chosen bool
	// crowded says that the node has other ranks, which may be using the devices that look idle.
	crowded bool
}

// deviceID tells devices apart, since every rank may see its own as device 0.
type deviceID struct {
	node int
	uuid string
}

// assignment gives each rank a device.
type assignment struct {
	requests []request
	ordinals []int              // by rank
	users    map[deviceID][]int // the ranks that have a device
	onNode   map[int][]int      // the ranks of a node that see any
}

// assign spreads the ranks of each node over its devices, in rank order. Where
// that leaves a device with no rank near it, its rank moves to an idle one that
// is near, or else two ranks trade theirs.
func assign(requests []request) []Role {
	a := assignment{requests: requests, ordinals: make([]int, len(requests)), users: map[deviceID][]int{}, onNode: map[int][]int{}}
	var ranks []int
	for rank, r := range requests {
		if len(r.devices) > 0 {
			ranks = append(ranks, rank)
			a.onNode[r.node] = append(a.onNode[r.node], rank)
		}
	}
	for _, rank := range ranks {
		if requests[rank].chosen {
			a.give(rank, requests[rank].first)
		}
	}
	for _, rank := range ranks {
		if !requests[rank].chosen {
			a.give(rank, a.leastBusy(rank))
		}
	}
	for _, rank := range ranks {
		if a.nearUsers(a.deviceOf(rank)) > 0 || requests[rank].chosen {
			continue
		}
		idle, ok := a.idleAndNear(rank)
		if ok {
			a.move(rank, idle)
		} else {
			a.trade(rank)
		}
	}

	roles := make([]Role, len(requests))
	for _, users := range a.users {
		if len(users) == 0 {
			continue
		}
		slices.Sort(users)
		worker := users[max(0, slices.IndexFunc(users, a.isNear))]
		for _, rank := range users {
			roles[rank] = Role{HasGPU: true, Ordinal: a.ordinals[rank], Worker: worker, Sharers: len(users)}
		}
	}
	return roles
}

func (a *assignment) id(rank, ordinal int) deviceID {
	return deviceID{node: a.requests[rank].node, uuid: a.requests[rank].devices[ordinal].UUID}
}

func (a *assignment) deviceOf(rank int) deviceID { return a.id(rank, a.ordinals[rank]) }

// ordinalOf returns a rank's number for a device of its node, or -1 if it cannot see it.
func (a *assignment) ordinalOf(rank int, gpu deviceID) int {
	return slices.IndexFunc(a.requests[rank].devices, func(i device.Info) bool { return i.UUID == gpu.uuid })
}

// isNear reports whether a rank is near its device.
func (a *assignment) isNear(rank int) bool {
	return slices.Contains(a.requests[rank].near, a.ordinals[rank])
}

func (a *assignment) nearUsers(gpu deviceID) (count int) {
	for _, rank := range a.users[gpu] {
		if a.isNear(rank) {
			count++
		}
	}
	return count
}

func (a *assignment) give(rank, ordinal int) {
	a.ordinals[rank] = ordinal
	gpu := a.deviceOf(rank)
	a.users[gpu] = append(a.users[gpu], rank)
}

func (a *assignment) move(rank, ordinal int) {
	old := a.deviceOf(rank)
	a.users[old] = slices.DeleteFunc(a.users[old], func(user int) bool { return user == rank })
	a.give(rank, ordinal)
}

func (a *assignment) leastBusy(rank int) int {
	r := a.requests[rank]
	best := r.first % len(r.devices)
	for step := range r.devices {
		ordinal := (r.first + step) % len(r.devices)
		if len(a.users[a.id(rank, ordinal)]) < len(a.users[a.id(rank, best)]) {
			best = ordinal
		}
	}
	return best
}

// idleAndNear returns a device near a rank that is known to have no user.
func (a *assignment) idleAndNear(rank int) (ordinal int, ok bool) {
	if a.requests[rank].crowded {
		return 0, false
	}
	for _, ordinal := range a.requests[rank].near {
		if len(a.users[a.id(rank, ordinal)]) == 0 {
			return ordinal, true
		}
	}
	return 0, false
}

// trade swaps a rank's device with that of a partner who is near it. If rank 2 on
// socket 0 has GPU 2 on socket 1, and rank 4 on socket 1 has GPU 0, both gain.
func (a *assignment) trade(rank int) {
	ours := a.deviceOf(rank)
	for _, partner := range a.onNode[ours.node] {
		theirs := a.deviceOf(partner)
		partnerTakes := a.ordinalOf(partner, ours)
		rankTakes := a.ordinalOf(rank, theirs)
		isOnlyNearUser := a.isNear(partner) && a.nearUsers(theirs) == 1
		mustStay := isOnlyNearUser || a.requests[partner].chosen
		if slices.Contains(a.requests[partner].near, partnerTakes) && rankTakes >= 0 && !mustStay {
			a.move(partner, partnerTakes)
			a.move(rank, rankTakes)
			return
		}
	}
}
