package host

import (
	"path"
	"slices"
	"strings"
)

// cgroups returns the directories of the cgroups whose controller can limit
// this process: its own and every visible ancestor, in both versions. Slurm,
// for one, puts the limit on the job's cgroup and the process in one below it.
func (m machine) cgroups(controller string) (dirs []string) {
	// A line is like "4:cpu,cpuacct:/job/step" in version 1, and "0::/job/step" in version 2.
	for line := range strings.Lines(m.text("/proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		controllers, group := fields[1], fields[2]
		switch {
		case controllers == "":
			dirs = append(dirs, m.ancestors(group, isVersion2)...)
		case listed(controller, controllers):
			hasController := func(mnt mount) bool {
				return mnt.fsType == "cgroup" && listed(controller, mnt.options)
			}
			dirs = append(dirs, m.ancestors(group, hasController)...)
		}
	}
	return dirs
}

func isVersion2(mnt mount) bool { return mnt.fsType == "cgroup2" }

// ancestors returns the directories of a cgroup and of those above it, under the
// wanted mounts. A container sees only a subtree: if the mount at /cg has the root
// /docker/a, then the cgroup /docker/a/b gives /cg/b and /cg.
func (m machine) ancestors(group string, wanted func(mount) bool) (dirs []string) {
	for line := range strings.Lines(m.text("/proc/self/mountinfo")) {
		mnt, ok := parseMount(line)
		if !ok || !wanted(mnt) {
			continue
		}
		belowRoot := path.Join("/", strings.TrimPrefix(group, mnt.root))
		for dir := belowRoot; dir != "/"; dir = path.Dir(dir) {
			dirs = append(dirs, path.Join(mnt.point, dir))
		}
		dirs = append(dirs, mnt.point)
	}
	return dirs
}

// mount is a line of /proc/self/mountinfo:
//
//	41 36 0:37 /docker/a /cg/memory ro - cgroup cgroup rw,memory
//	           root      point           fsType        options
type mount struct{ root, point, fsType, options string }

func parseMount(line string) (mnt mount, ok bool) {
	before, after, _ := strings.Cut(line, " - ")
	left, right := strings.Fields(before), strings.Fields(after)
	if len(left) < 5 || len(right) < 3 {
		return mount{}, false
	}
	return mount{root: left[3], point: left[4], fsType: right[0], options: right[2]}, true
}

func listed(word, commaList string) bool {
	return slices.Contains(strings.Split(commaList, ","), word)
}
