package host

import (
	"math"
	"runtime"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

type files map[string]string

func fake(f files) machine {
	tree := fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	return machine{root: tree}
}

const (
	meminfo = "MemTotal: 4000 kB\nMemAvailable:   1000 kB"
	mountV2 = "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw"
	mountV1 = "41 36 0:37 /docker/a /cg/memory ro - cgroup cgroup rw,memory\n" +
		"42 36 0:38 /docker/a /cg/cpu ro - cgroup cgroup rw,cpu,cpuacct"
)

func TestAvailableMemory(t *testing.T) {
	for name, c := range map[string]struct {
		files files
		want  int64
	}{
		"unknown":   {files: files{}, want: 0},
		"no cgroup": {files: files{"proc/meminfo": meminfo}, want: 1024000},
		"the job's limit binds its step": {want: 7000, files: files{
			"proc/meminfo":                      meminfo,
			"proc/self/mountinfo":               mountV2,
			"proc/self/cgroup":                  "0::/job/step",
			"sys/fs/cgroup/job/step/memory.max": "max",
			"sys/fs/cgroup/job/memory.max":      "9000",
			"sys/fs/cgroup/job/memory.current":  "5000",
			"sys/fs/cgroup/job/memory.stat":     "anon 2000\ninactive_file 2000\nactive_file 1000",
		}},
		"version 1 in a container": {want: 4500, files: files{
			"proc/meminfo":                    meminfo,
			"proc/self/mountinfo":             mountV1,
			"proc/self/cgroup":                "4:memory:/docker/a",
			"cg/memory/memory.limit_in_bytes": "9000",
			"cg/memory/memory.usage_in_bytes": "5000",
			"cg/memory/memory.stat":           "inactive_file 1\ntotal_inactive_file 500",
		}},
		"version 1 without a limit": {want: 0, files: files{
			"proc/self/mountinfo":             mountV1,
			"proc/self/cgroup":                "4:memory:/docker/a",
			"cg/memory/memory.limit_in_bytes": "9223372036854771712",
		}},
		"full is not unknown": {want: 1, files: files{
			"proc/self/mountinfo":          mountV2,
			"proc/self/cgroup":             "0::/",
			"sys/fs/cgroup/memory.max":     "9000",
			"sys/fs/cgroup/memory.current": "9000",
		}},
	} {
		assert.Equal(t, c.want, fake(c.files).availableMemory(), name)
	}
}

func TestQuota(t *testing.T) {
	assert.Equal(t, math.Inf(1), fake(files{}).quota())
	assert.Equal(t, 2.5, fake(files{
		"proc/self/mountinfo": mountV2, "proc/self/cgroup": "0::/a/b",
		"sys/fs/cgroup/a/b/cpu.max": "max 100000", "sys/fs/cgroup/a/cpu.max": "250000 100000",
	}).quota())
	assert.Equal(t, 4.0, fake(files{
		"proc/self/mountinfo": mountV1, "proc/self/cgroup": "2:cpu,cpuacct:/docker/a/b",
		"cg/cpu/b/cpu.cfs_quota_us": "-1", "cg/cpu/b/cpu.cfs_period_us": "1000",
		"cg/cpu/cpu.cfs_quota_us": "4000", "cg/cpu/cpu.cfs_period_us": "1000",
	}).quota())
}

func TestShare(t *testing.T) {
	all := []int{0, 1, 2, 3, 4, 5}
	low := []int{0, 1, 2, 3}
	high := []int{4, 5}
	none := math.Inf(1)
	assert.Equal(t, 6, share(all, [][]int{all}, none), "alone")
	assert.Equal(t, 2, share(all, [][]int{all, all, all}, none), "unbound")
	assert.Equal(t, 4, share(low, [][]int{low, high}, none), "bound")
	assert.Equal(t, 2, share(low, [][]int{low, low, high, high}, none), "bound to sockets")
	assert.Equal(t, 1, share(all, slices.Repeat([][]int{all}, 64), none), "oversubscribed")
	assert.Equal(t, 2, share(all, [][]int{all, all}, 4), "quota")
}

func TestThisProcess(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	assert.Len(t, CPUs(), runtime.NumCPU())
	assert.Positive(t, AvailableMemory())
	assert.Positive(t, PSS())

	var old unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_AS, &old))
	if old.Cur < math.MaxInt64 {
		t.Skip("the address space is limited already")
	}
	assert.Zero(t, AddressSpace())
	limit := this.amount("/proc/self/status", "VmSize:")<<10 + 8<<30
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: uint64(limit), Max: old.Max}))
	assert.InEpsilon(t, 8<<30, AddressSpace(), 0.1)
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_AS, &old))
}
