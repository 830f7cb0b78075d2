package device

import "slices"

// Seat is where a rank is, and which devices it sees.
type Seat struct {
	Node    int
	Devices []Info
	// Near lists the ordinals of the devices on the sockets of the rank's CPUs.
	Near []int
	// First is the ordinal that the rank takes if all are equally busy.
	First int
	// Chosen says that the program has made that device current, so that the
	// rank takes it in any case.
	Chosen bool
	// Crowded says that the node has other ranks, which may be using the devices that look idle.
	Crowded bool
}

// Role is a rank's part in the work on GPUs.
type Role struct {
	// Ordinal is the rank's device among those it sees, or -1 if it sees none.
	Ordinal int
	// Driver is the rank that computes on that device: the first that has it and
	// is near it, or else the first that has it.
	Driver int
	// Sharers counts the ranks that have it.
	Sharers int
}

// deviceID tells devices apart, since every rank may see its own as device 0.
type deviceID struct {
	node int
	uuid string
}

// assignment gives each rank a device.
type assignment struct {
	seats    []Seat
	ordinals []int              // by rank
	users    map[deviceID][]int // the ranks that have a device
	onNode   map[int][]int      // the ranks of a node that see any
}

// Assign spreads the ranks of each node over its devices, in rank order. Where
// that leaves a device with no rank near it, its rank moves to an idle one that
// is near, or else two ranks trade theirs.
func Assign(seats []Seat) []Role {
	a := assignment{seats: seats, ordinals: make([]int, len(seats)), users: map[deviceID][]int{}, onNode: map[int][]int{}}
	var ranks []int
	for rank, seat := range seats {
		if len(seat.Devices) > 0 {
			ranks = append(ranks, rank)
			a.onNode[seat.Node] = append(a.onNode[seat.Node], rank)
		}
	}
	for _, rank := range ranks {
		if seats[rank].Chosen {
			a.give(rank, seats[rank].First)
		}
	}
	for _, rank := range ranks {
		if !seats[rank].Chosen {
			a.give(rank, a.leastBusy(rank))
		}
	}
	for _, rank := range ranks {
		if a.nearUsers(a.deviceOf(rank)) > 0 || seats[rank].Chosen {
			continue
		}
		idle, ok := a.idleAndNear(rank)
		if ok {
			a.move(rank, idle)
		} else {
			a.trade(rank)
		}
	}

	roles := slices.Repeat([]Role{{Ordinal: -1, Driver: -1}}, len(seats))
	for _, users := range a.users {
		if len(users) == 0 {
			continue
		}
		slices.Sort(users)
		driver := users[max(0, slices.IndexFunc(users, a.isNear))]
		for _, rank := range users {
			roles[rank] = Role{Ordinal: a.ordinals[rank], Driver: driver, Sharers: len(users)}
		}
	}
	return roles
}

func (a *assignment) id(rank, ordinal int) deviceID {
	return deviceID{node: a.seats[rank].Node, uuid: a.seats[rank].Devices[ordinal].UUID}
}

func (a *assignment) deviceOf(rank int) deviceID { return a.id(rank, a.ordinals[rank]) }

// ordinalOf returns a rank's number for a device of its node, or -1 if it cannot see it.
func (a *assignment) ordinalOf(rank int, device deviceID) int {
	return slices.IndexFunc(a.seats[rank].Devices, func(i Info) bool { return i.UUID == device.uuid })
}

// isNear reports whether a rank is near its device.
func (a *assignment) isNear(rank int) bool {
	return slices.Contains(a.seats[rank].Near, a.ordinals[rank])
}

func (a *assignment) nearUsers(device deviceID) (count int) {
	for _, rank := range a.users[device] {
		if a.isNear(rank) {
			count++
		}
	}
	return count
}

func (a *assignment) give(rank, ordinal int) {
	a.ordinals[rank] = ordinal
	device := a.deviceOf(rank)
	a.users[device] = append(a.users[device], rank)
}

func (a *assignment) move(rank, ordinal int) {
	old := a.deviceOf(rank)
	a.users[old] = slices.DeleteFunc(a.users[old], func(user int) bool { return user == rank })
	a.give(rank, ordinal)
}

func (a *assignment) leastBusy(rank int) int {
	seat := a.seats[rank]
	best := seat.First % len(seat.Devices)
	for step := range seat.Devices {
		ordinal := (seat.First + step) % len(seat.Devices)
		if len(a.users[a.id(rank, ordinal)]) < len(a.users[a.id(rank, best)]) {
			best = ordinal
		}
	}
	return best
}

// idleAndNear returns a device near a rank that is known to have no user.
func (a *assignment) idleAndNear(rank int) (ordinal int, ok bool) {
	if a.seats[rank].Crowded {
		return 0, false
	}
	for _, ordinal := range a.seats[rank].Near {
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
		mustStay := isOnlyNearUser || a.seats[partner].Chosen
		if slices.Contains(a.seats[partner].Near, partnerTakes) && rankTakes >= 0 && !mustStay {
			a.move(partner, partnerTakes)
			a.move(rank, rankTakes)
			return
		}
	}
}
