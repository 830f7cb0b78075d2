package host

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// cpuList reads a file such as "0-15,64-79". It returns nothing if there is none.
func (m machine) cpuList(name string) (cpus []int) {
	for part := range strings.SplitSeq(m.text(name), ",") {
		var first, last int
		numbers, _ := fmt.Sscanf(part, "%d-%d", &first, &last) // a single CPU has no second
		if numbers == 0 {
			continue
		}
		if numbers == 1 {
			last = first
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// IsNear reports whether any of some CPUs is on the socket of a PCI device, such
// as "0000:3B:00.0". Where the system does not say, all are.
func IsNear(cpus []int, busID string) bool { return this.isNear(cpus, busID) }

func (m machine) isNear(cpus []int, busID string) bool {
	local := m.cpuList("/sys/bus/pci/devices/" + strings.ToLower(busID) + "/local_cpulist")
	isLocal := func(cpu int) bool { return slices.Contains(local, cpu) }
	return local == nil || slices.ContainsFunc(cpus, isLocal)
}

// Socket names the NUMA node that has all of some CPUs, or returns "" if none does.
func Socket(cpus []int) string { return this.socket(cpus) }

func (m machine) socket(cpus []int) string {
	nodes, _ := fs.Glob(m.root, "sys/devices/system/node/node*") // the pattern is well formed
	for _, node := range nodes {
		local := m.cpuList(node + "/cpulist")
		isElsewhere := func(cpu int) bool { return !slices.Contains(local, cpu) }
		if !slices.ContainsFunc(cpus, isElsewhere) {
			return path.Base(node)
		}
	}
	return ""
}

// EvenShare returns the threads that each of so many ranks gets of all the CPUs
// that the job has on this host, at least 1.
func EvenShare(ranks int) int { return this.evenShare(ranks) }

func (m machine) evenShare(ranks int) int {
	lists := []string{"/sys/devices/system/cpu/online"}
	for _, dir := range m.cgroups("cpuset") {
		lists = append(lists, dir+"/cpuset.cpus.effective", dir+"/cpuset.effective_cpus")
	}
	const unknown = 1 << 20
	cpus := min(m.quota(), unknown)
	for _, list := range lists {
		count := len(m.cpuList(list))
		if count > 0 {
			cpus = min(cpus, float64(count))
		}
	}
	return max(1, int(cpus)/ranks)
}
