package machine

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/device"
)

// twoSockets returns the requests of a node with GPUs 0 and 1 on socket 0, and 2 and 3 on socket 1.
func twoSockets(ranks int, socketOf func(rank int) int) (requests []request) {
	devices := []device.Info{{UUID: "a"}, {UUID: "b"}, {UUID: "c"}, {UUID: "d"}}
	for rank := range ranks {
		first := 2 * socketOf(rank)
		requests = append(requests, request{devices: devices, near: []int{first, first + 1}})
	}
	return requests
}

func ordinals(roles []Role) (list []int) {
	for _, role := range roles {
		list = append(list, role.Ordinal)
	}
	return list
}

func TestAWorkerIsNearItsGPU(t *testing.T) {
	for name, c := range map[string]struct {
		ranks    int
		socketOf func(rank int) int
	}{
		"block order":       {ranks: 64, socketOf: func(rank int) int { return rank / 32 }},
		"cyclic order":      {ranks: 64, socketOf: func(rank int) int { return rank % 2 }},
		"one each, crossed": {ranks: 4, socketOf: func(rank int) int { return 1 - rank/2 }},
	} {
		roles := assign(twoSockets(c.ranks, c.socketOf))
		for _, role := range roles {
			assert.Equal(t, role.Ordinal/2, c.socketOf(role.Worker), name)
			assert.Equal(t, role.Ordinal, roles[role.Worker].Ordinal, name)
			assert.Equal(t, c.ranks/4, role.Sharers, name)
		}
	}
}

func TestAllGPUsAreUsedFromOneSocket(t *testing.T) {
	assert.Equal(t, []int{0, 1, 2, 3}, ordinals(assign(twoSockets(4, func(int) int { return 0 }))))
}

func TestFewRanksTakeTheGPUsOfTheirSockets(t *testing.T) {
	assert.Equal(t, []int{0, 2}, ordinals(assign(twoSockets(2, func(rank int) int { return rank }))))
	alone := twoSockets(1, func(int) int { return 1 })
	assert.Equal(t, []int{2}, ordinals(assign(alone)))
	alone[0].crowded = true
	assert.Equal(t, []int{0}, ordinals(assign(alone)), "another group may have the near ones")
}

func TestACurrentGPUIsKept(t *testing.T) {
	requests := twoSockets(4, func(rank int) int { return rank / 2 })
	requests[3].first = 0
	requests[3].chosen = true
	roles := assign(requests)
	assert.Equal(t, 0, roles[3].Ordinal)
	assert.ElementsMatch(t, []int{0, 1, 2, 3}, ordinals(roles))
}

func TestAnyPlacementUsesAsManyGPUsAsItCan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		ranks := 1 + random.IntN(9)
		roles := assign(twoSockets(ranks, func(int) int { return random.IntN(2) }))
		used := map[int]bool{}
		for _, role := range roles {
			used[role.Ordinal] = true
			assert.Equal(t, role.Ordinal, roles[role.Worker].Ordinal)
			assert.LessOrEqual(t, role.Sharers, (ranks+3)/4)
		}
		assert.Len(t, used, min(ranks, 4))
	}
}

func TestRanksSpreadOverDevices(t *testing.T) {
	sees := func(node int, uuids ...string) (s request) {
		for _, uuid := range uuids {
			s.devices = append(s.devices, device.Info{UUID: uuid})
		}
		s.node = node
		return s
	}
	role := func(ordinal, worker, sharers int) Role {
		return Role{HasGPU: true, Ordinal: ordinal, Worker: worker, Sharers: sharers}
	}
	assert.Equal(t, []Role{role(0, 0, 2), role(0, 1, 1), role(1, 2, 1), role(0, 0, 2), {}},
		assign([]request{sees(0, "a", "b"), sees(1, "c", "d"), sees(0, "a", "b"), sees(0, "a", "b"), sees(2)}), "by node-local rank")
	assert.Equal(t, []Role{role(0, 0, 2), role(0, 0, 2), role(0, 2, 1)},
		assign([]request{sees(0, "a"), sees(0, "a"), sees(0, "b")}), "each rank sees only its own")
}
