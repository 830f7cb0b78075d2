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

// AddressSpace returns the bytes that this process may still map under
// ulimit -v. It returns 0 only if there is no limit.
func AddressSpace() int64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) != nil || limit.Cur >= math.MaxInt64 {
		return 0
	}
	return max(1, int64(limit.Cur)-this.amount("/proc/self/status", "VmSize:")<<10)
}

// PSS returns this process's resident bytes, with each shared page divided
// among the processes that map it, or 0 if that is unknown.
func PSS() int64 { return this.amount("/proc/self/smaps_rollup", "Pss:") << 10 }
