package host

import (
	"math"

	"golang.org/x/sys/unix"
)

// AvailableMemory returns the bytes that this node can still give: the least
// of the kernel's estimate and of what each enclosing cgroup has left. It
// returns 0 only if that is unknown.
func AvailableMemory() int64 { return this.availableMemory() }

// memoryFiles names a cgroup's accounts, in version 1 and in version 2.
var memoryFiles = []struct {
	limit, usage string
	prefix       string // of the keys in memory.stat
}{
	{limit: "memory.limit_in_bytes", usage: "memory.usage_in_bytes", prefix: "total_"},
	{limit: "memory.max", usage: "memory.current"},
}

func (m machine) availableMemory() int64 {
	const unlimited = 1 << 60 // version 1 writes "no limit" as a huge number
	least := int64(unlimited)
	kib := m.amount("/proc/meminfo", "MemAvailable:")
	if kib > 0 {
		least = kib << 10
	}
	for _, dir := range m.cgroups("memory") {
		for _, files := range memoryFiles {
			limit, ok := m.number(dir + "/" + files.limit)
			if !ok {
				continue
			}
			// Usage counts the page cache, which gives way under pressure.
			usage, _ := m.number(dir + "/" + files.usage)
			stat := dir + "/memory.stat"
			cache := m.amount(stat, files.prefix+"inactive_file") + m.amount(stat, files.prefix+"active_file")
			held := max(0, usage-cache)
			left := max(1, limit-held) // since 0 would mean unknown
			least = min(least, left)
		}
	}
	if least == unlimited {
		return 0
	}
	return least
}

// addressLimits pairs ulimit -v and ulimit -d with what they count.
var addressLimits = []struct {
	resource int
	usage    string // in /proc/self/status
}{
	{resource: unix.RLIMIT_AS, usage: "VmSize:"},
	{resource: unix.RLIMIT_DATA, usage: "VmData:"},
}

// AddressSpace returns the bytes that this process may still map under
// ulimit -v and ulimit -d. It returns 0 only if there is no limit.
func AddressSpace() int64 {
	least := int64(math.MaxInt64)
	for _, l := range addressLimits {
		var limit unix.Rlimit
		err := unix.Getrlimit(l.resource, &limit)
		if err == nil && limit.Cur < math.MaxInt64 {
			used := this.amount("/proc/self/status", l.usage) << 10
			least = min(least, max(1, int64(limit.Cur)-used))
		}
	}
	if least == math.MaxInt64 {
		return 0
	}
	return least
}

// LimitsAddresses reports whether ulimit -v is set. It counts the addresses that
// are only reserved, which ulimit -d does not.
func LimitsAddresses() bool {
	var limit unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_AS, &limit)
	return err == nil && limit.Cur < math.MaxInt64
}

// PSS returns this process's resident bytes, with each shared page divided
// among the processes that map it, or 0 if that is unknown.
func PSS() int64 { return this.amount("/proc/self/smaps_rollup", "Pss:") << 10 }
