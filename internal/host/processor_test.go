package host

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCPUModel(t *testing.T) {
	for want, cpuinfo := range map[string]string{
		"Intel(R) Xeon(R) CPU X5650":      "processor\t: 0\nmodel\t\t: 44\nmodel name\t: Intel(R) Xeon(R) CPU     X5650\n\nmodel name\t: other",
		"Arm implementer 0x41 part 0xd4f": "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd4f",
		"POWER9, altivec supported":       "processor\t: 0\ncpu\t\t: POWER9, altivec supported",
		"":                                "",
	} {
		assert.Equal(t, want, fake(files{"proc/cpuinfo": cpuinfo}).cpuModel())
	}
}

func TestHardwareThreadsShareACore(t *testing.T) {
	m := fake(files{
		"sys/devices/system/cpu/cpu1/topology/thread_siblings_list":  "1,65",
		"sys/devices/system/cpu/cpu65/topology/thread_siblings_list": "1,65",
		"sys/devices/system/cpu/cpu66/topology/thread_siblings_list": "2,66",
	})
	assert.Equal(t, []int{1, 2}, m.cores([]int{1, 65, 66}))
	assert.Equal(t, []int{3, 4}, m.cores([]int{3, 4}), "where the system does not say, each CPU is a core")
}
