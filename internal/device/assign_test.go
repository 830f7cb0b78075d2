package device_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/device"
)

// twoSockets returns the seats of a node with GPUs 0 and 1 on socket 0, and 2 and 3 on socket 1.
func twoSockets(ranks int, socketOf func(rank int) int) (seats []device.Seat) {
	devices := []device.Info{{UUID: "a"}, {UUID: "b"}, {UUID: "c"}, {UUID: "d"}}
	for rank := range ranks {
		first := 2 * socketOf(rank)
		seats = append(seats, device.Seat{Devices: devices, Near: []int{first, first + 1}})
	}
	return seats
}

func ordinals(roles []device.Role) (list []int) {
	for _, role := range roles {
		list = append(list, role.Ordinal)
	}
	return list
}

func TestADriverIsNearItsGPU(t *testing.T) {
	for name, c := range map[string]struct {
		ranks    int
		socketOf func(rank int) int
	}{
		"block order":       {ranks: 64, socketOf: func(rank int) int { return rank / 32 }},
		"cyclic order":      {ranks: 64, socketOf: func(rank int) int { return rank % 2 }},
		"one each, crossed": {ranks: 4, socketOf: func(rank int) int { return 1 - rank/2 }},
	} {
		roles := device.Assign(twoSockets(c.ranks, c.socketOf))
		for _, role := range roles {
			assert.Equal(t, role.Ordinal/2, c.socketOf(role.Driver), name)
			assert.Equal(t, role.Ordinal, roles[role.Driver].Ordinal, name)
			assert.Equal(t, c.ranks/4, role.Sharers, name)
		}
	}
}

func TestAllGPUsAreUsedFromOneSocket(t *testing.T) {
	assert.Equal(t, []int{0, 1, 2, 3}, ordinals(device.Assign(twoSockets(4, func(int) int { return 0 }))))
}

func TestFewRanksTakeTheGPUsOfTheirSockets(t *testing.T) {
	assert.Equal(t, []int{0, 2}, ordinals(device.Assign(twoSockets(2, func(rank int) int { return rank }))))
	alone := twoSockets(1, func(int) int { return 1 })
	assert.Equal(t, []int{2}, ordinals(device.Assign(alone)))
	alone[0].Crowded = true
	assert.Equal(t, []int{0}, ordinals(device.Assign(alone)), "another group may have the near ones")
}

func TestACurrentGPUIsKept(t *testing.T) {
	seats := twoSockets(4, func(rank int) int { return rank / 2 })
	seats[3].First = 0
	seats[3].Chosen = true
	roles := device.Assign(seats)
	assert.Equal(t, 0, roles[3].Ordinal)
	assert.ElementsMatch(t, []int{0, 1, 2, 3}, ordinals(roles))
}

func TestAnyPlacementUsesAsManyGPUsAsItCan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		ranks := 1 + random.IntN(9)
		roles := device.Assign(twoSockets(ranks, func(int) int { return random.IntN(2) }))
		used := map[int]bool{}
		for _, role := range roles {
			used[role.Ordinal] = true
			assert.Equal(t, role.Ordinal, roles[role.Driver].Ordinal)
			assert.LessOrEqual(t, role.Sharers, (ranks+3)/4)
		}
		assert.Len(t, used, min(ranks, 4))
	}
}

func TestRanksSpreadOverDevices(t *testing.T) {
	sees := func(node int, uuids ...string) (s device.Seat) {
		for _, uuid := range uuids {
			s.Devices = append(s.Devices, device.Info{UUID: uuid})
		}
		s.Node = node
		return s
	}
	role := func(ordinal, driver, sharers int) device.Role {
		return device.Role{Ordinal: ordinal, Driver: driver, Sharers: sharers}
	}
	assert.Equal(t, []device.Role{role(0, 0, 2), role(0, 1, 1), role(1, 2, 1), role(0, 0, 2), role(-1, -1, 0)},
		device.Assign([]device.Seat{sees(0, "a", "b"), sees(1, "c", "d"), sees(0, "a", "b"), sees(0, "a", "b"), sees(2)}), "by node-local rank")
	assert.Equal(t, []device.Role{role(0, 0, 2), role(0, 0, 2), role(0, 2, 1)},
		device.Assign([]device.Seat{sees(0, "a"), sees(0, "a"), sees(0, "b")}), "each rank sees only its own")
}
