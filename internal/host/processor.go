package host

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// CPUModel names this host's processor. It is empty if the system does not say.
func CPUModel() string { return this.cpuModel() }

func (m machine) cpuModel() string {
	values := map[string]string{} // of the first CPU
	for line := range strings.Lines(m.text("/proc/cpuinfo")) {
		key, value, _ := strings.Cut(line, ":")
		key = strings.TrimSpace(key)
		if values[key] == "" {
			values[key] = strings.Join(strings.Fields(value), " ")
		}
	}
	switch {
	case values["model name"] != "": // x86
		return values["model name"]
	case values["CPU part"] != "": // Arm gives only numbers
		return fmt.Sprintf("Arm implementer %s part %s", values["CPU implementer"], values["CPU part"])
	}
	return values["cpu"] // POWER
}

// Cores returns the cores of some CPUs, in order. A core goes by the number of its
// first hardware thread: if CPUs 1 and 65 are the threads of a core, both give 1.
func Cores(cpus []int) []int { return this.cores(cpus) }

func (m machine) cores(cpus []int) (cores []int) {
	for _, cpu := range cpus {
		siblings := m.cpuList(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu))
		cores = append(cores, slices.Min(append(siblings, cpu)))
	}
	slices.Sort(cores)
	return slices.Compact(cores)
}

// QuotaCores returns how many cores the cgroups' CPU quota can keep busy, rounded up.
// Without a quota it is more than any host has.
func QuotaCores() int { return int(min(math.Ceil(ownQuota()), math.MaxInt32)) }
