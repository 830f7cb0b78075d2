package host

import (
	"fmt"
	"math"
	"runtime"
)

// CPUs returns the CPUs on which this process may run, in order. Where the
// system does not say which they are, they are numbered from 0.
func CPUs() []int {
	cpus := affinity()
	if len(cpus) == 0 {
		for cpu := range runtime.NumCPU() {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// Share returns how many threads a rank should run, at least 1. It takes the
// rank's CPUs and those of all computing ranks of its node, its own included.
// Each CPU is divided among the ranks that may run on it, and so is the
// cgroup's CPU quota.
func Share(own []int, node [][]int) int { return share(own, node, this.quota()) }

func share(own []int, node [][]int, quota float64) int {
	users := make(map[int]int)
	for _, cpus := range node {
		for _, cpu := range cpus {
			users[cpu]++
		}
	}
	var sum float64
	for _, cpu := range own {
		sum += 1 / float64(max(1, users[cpu]))
	}
	const rounding = 1e-6 // six thirds are two
	return max(1, int(min(sum, quota/float64(max(1, len(node))))+rounding))
}

// quota returns the CPUs' worth of time that the cgroups allow, or +Inf.
func (m machine) quota() float64 {
	least := math.Inf(1)
	for _, dir := range m.cgroups("cpu") {
		for _, pair := range []string{
			m.text(dir+"/cpu.cfs_quota_us") + " " + m.text(dir+"/cpu.cfs_period_us"),
			m.text(dir + "/cpu.max"),
		} {
			var time, period float64
			if _, err := fmt.Sscan(pair, &time, &period); err == nil && time > 0 && period > 0 {
				least = min(least, time/period)
			}
		}
	}
	return least
}
