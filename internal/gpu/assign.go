package gpu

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
// that leaves a device with no rank near it, two ranks trade theirs.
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
		if a.nearUsers(a.deviceOf(rank)) == 0 {
			a.trade(rank)
		}
	}

	roles := slices.Repeat([]Role{{Ordinal: -1, Driver: -1}}, len(seats))
	for _, users := range a.users {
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

// trade gives a rank's device to one that is near it, if there is such a rank
// whose own device can do without it.
func (a *assignment) trade(rank int) {
	if a.seats[rank].Chosen {
		return
	}
	wanted := a.deviceOf(rank)
	for _, other := range a.onNode[wanted.node] {
		offered := a.deviceOf(other)
		forOther := a.ordinalOf(other, wanted)
		forRank := a.ordinalOf(rank, offered)
		needed := a.isNear(other) && a.nearUsers(offered) == 1
		if slices.Contains(a.seats[other].Near, forOther) && forRank >= 0 && !needed && !a.seats[other].Chosen {
			a.move(other, forOther)
			a.move(rank, forRank)
			return
		}
	}
}
