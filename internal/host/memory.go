// Package host reads what this machine, and this process's place on it, leave
// to a rank: memory, address space and CPUs.
package host

import (
	"io/fs"
	"math"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// machine is a root directory with its /proc and /sys.
type machine struct{ fs.FS }

var this = machine{os.DirFS("/")}

// text returns a file's contents, or nothing if it cannot be read.
func (m machine) text(name string) string {
	data, _ := fs.ReadFile(m, strings.TrimPrefix(name, "/"))
	return strings.TrimSpace(string(data))
}

// number reads a file that holds one number. Words such as "max" are none.
func (m machine) number(name string) (n int64, ok bool) {
	n, err := strconv.ParseInt(m.text(name), 10, 64)
	return n, err == nil
}

// entry returns the word after key in a file of "key value" lines.
func (m machine) entry(name, key string) string {
	for line := range strings.Lines(m.text(name)) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == key {
			return words[1]
		}
	}
	return ""
}

// amount is like entry for a number, and 0 if there is none.
func (m machine) amount(name, key string) int64 {
	n, _ := strconv.ParseInt(m.entry(name, key), 10, 64)
	return n
}

// AvailableMemory returns the bytes that this node can still give: the least
// of the kernel's estimate and of what each enclosing cgroup has left. It
// returns 0 only if that is unknown.
func AvailableMemory() int64 { return this.availableMemory() }

// memoryFiles names a cgroup's accounts, in version 1 and in version 2.
var memoryFiles = []struct{ limit, usage, prefix string }{
	{"memory.limit_in_bytes", "memory.usage_in_bytes", "total_"},
	{"memory.max", "memory.current", ""},
}

func (m machine) availableMemory() int64 {
	const unlimited = 1 << 60 // version 1 writes "no limit" as a huge number
	least := int64(unlimited)
	if kib := m.amount("/proc/meminfo", "MemAvailable:"); kib > 0 {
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
			least = min(least, max(1, limit-max(0, usage-cache)))
		}
	}
	return least % unlimited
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
		if unix.Getrlimit(l.resource, &limit) == nil && limit.Cur < math.MaxInt64 {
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
