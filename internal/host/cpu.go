package host

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
)

// CPUs returns the CPUs on which this process may run, in order. Where the
// system does not say which they are, they are numbered from 0.
func CPUs() []int {
	cpus := affinity()
	slices.Sort(cpus)
	cpus = slices.Compact(cpus)
	if len(cpus) == 0 {
		for cpu := range runtime.NumCPU() {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// Crowd is the computing ranks of one host. The zero Crowd is empty.
type Crowd struct {
	Ranks int
	Users map[int]int // by CPU: the ranks that may run on it
}

// Add adds a rank with the given CPUs.
func (c *Crowd) Add(cpus []int) {
	if c.Users == nil {
		c.Users = map[int]int{}
	}
	c.Ranks++
	for _, cpu := range cpus {
		c.Users[cpu]++
	}
}

// CPUs returns the number of CPUs on which any of the ranks may run.
func (c *Crowd) CPUs() int { return len(c.Users) }

// Share returns how many threads the rank with the given CPUs should run, at
// least 1. Each CPU is divided among the ranks that may run on it, and so is the
// cgroup's CPU quota.
func (c *Crowd) Share(own []int) int { return c.share(own, ownQuota()) }

func (c *Crowd) share(own []int, quota float64) int {
	var ofCPUs float64
	for _, cpu := range own {
		ofCPUs += 1 / float64(max(1, c.Users[cpu]))
	}
	ofQuota := quota / float64(max(1, c.Ranks))
	const rounding = 1e-6 // so that six thirds make 2, and not 1.999…
	return max(1, int(min(ofCPUs, ofQuota)+rounding))
}

// Share is [Crowd.Share], for the CPUs of all the crowd's ranks, the rank's own included.
func Share(own []int, node [][]int) int { return share(own, node, ownQuota()) }

func share(own []int, node [][]int, quota float64) int {
	var crowd Crowd
	for _, cpus := range node {
		crowd.Add(cpus)
	}
	return crowd.share(own, quota)
}

var ownQuota = sync.OnceValue(this.quota)

// quota returns the CPUs' worth of time that the cgroups allow, or +Inf.
func (m machine) quota() float64 {
	least := math.Inf(1)
	for _, dir := range m.cgroups("cpu") {
		// "250000 100000" allows 250000 µs in each period of 100000, or 2.5 CPUs.
		version1 := m.text(dir+"/cpu.cfs_quota_us") + " " + m.text(dir+"/cpu.cfs_period_us")
		version2 := m.text(dir + "/cpu.max")
		for _, pair := range []string{version1, version2} {
			var time, period float64
			_, err := fmt.Sscan(pair, &time, &period)
			if err == nil && time > 0 && period > 0 {
				least = min(least, time/period)
			}
		}
	}
	return least
}
