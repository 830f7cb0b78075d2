package host

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

var twoSockets = files{
	"sys/devices/system/cpu/online":                  "0-127",
	"sys/devices/system/node/node0/cpulist":          "0-31,64-95",
	"sys/devices/system/node/node1/cpulist":          "32-63,96-127",
	"sys/bus/pci/devices/0000:c1:00.0/local_cpulist": "32-63,96-127",
}

func TestSockets(t *testing.T) {
	m := fake(twoSockets)
	assert.Equal(t, "node0", m.socket([]int{0, 64}))
	assert.Equal(t, "node1", m.socket([]int{127}))
	assert.Empty(t, m.socket([]int{31, 32}))
	assert.Empty(t, fake(files{}).socket([]int{0}))

	assert.True(t, m.isNear([]int{31, 32}, "0000:C1:00.0"))
	assert.False(t, m.isNear([]int{0, 64}, "0000:C1:00.0"))
	assert.True(t, m.isNear([]int{0}, "0000:07:00.0"), "an unknown device")
}

func TestEvenShare(t *testing.T) {
	assert.Equal(t, 32, fake(twoSockets).evenShare(4))
	assert.Equal(t, 1, fake(twoSockets).evenShare(500))
	assert.Equal(t, 3, fake(files{
		"sys/devices/system/cpu/online":           "0-127",
		"proc/self/mountinfo":                     mountV2,
		"proc/self/cgroup":                        "0::/job/step",
		"sys/fs/cgroup/job/cpuset.cpus.effective": "8-18,40",
	}).evenShare(4))
}
