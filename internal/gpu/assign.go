package gpu

// Seat is where a rank is, and which devices it sees.
type Seat struct {
	Node    int
	Devices []Info
}

// Role is a rank's part in the work on GPUs.
type Role struct {
	// Ordinal is the rank's device among those it sees, or -1 if it sees none.
	Ordinal int
	// Driver is the rank that computes on that device: the first that has it.
	Driver int
	// Sharers counts the ranks that have it.
	Sharers int
}

// Assign spreads the ranks of each node over its devices, in rank order. Devices
// are told apart by UUID, since every rank may see its own as device 0.
func Assign(seats []Seat) []Role {
	type device struct {
		node int
		uuid string
	}
	users, roles := map[device][]int{}, make([]Role, len(seats))
	of := func(rank, ordinal int) device { return device{seats[rank].Node, seats[rank].Devices[ordinal].UUID} }
	for rank, seat := range seats {
		best := -1
		for i := range seat.Devices {
			if best < 0 || len(users[of(rank, i)]) < len(users[of(rank, best)]) {
				best = i
			}
		}
		if roles[rank] = (Role{Ordinal: best, Driver: -1}); best >= 0 {
			users[of(rank, best)] = append(users[of(rank, best)], rank)
		}
	}
	for _, ranks := range users {
		for _, rank := range ranks {
			roles[rank].Driver, roles[rank].Sharers = ranks[0], len(ranks)
		}
	}
	return roles
}
