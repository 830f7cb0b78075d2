package host

import (
	"path"
	"slices"
	"strings"
)

// cgroups returns the directories of the cgroups whose controller can limit
// this process: its own and every visible ancestor, in both versions. Slurm,
// for one, puts the limit on the job and the process in a task below it.
func (m machine) cgroups(controller string) (dirs []string) {
	for line := range strings.Lines(m.text("/proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3) // id:controllers:path
		switch {
		case len(fields) < 3:
		case fields[1] == "":
			dirs = append(dirs, m.ancestors(fields[2], "cgroup2", "")...)
		case listed(controller, fields[1]):
			dirs = append(dirs, m.ancestors(fields[2], "cgroup", controller)...)
		}
	}
	return dirs
}

// ancestors finds a cgroup under the mounts of a file system type. A container
// sees only a subtree, whose root the mount names.
func (m machine) ancestors(group, fsType, controller string) (dirs []string) {
	for line := range strings.Lines(m.text("/proc/self/mountinfo")) {
		before, after, _ := strings.Cut(line, " - ")
		mount, super := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(super) < 3 || super[0] != fsType || controller != "" && !listed(controller, super[2]) {
			continue
		}
		root, point := mount[3], mount[4]
		for dir := path.Join("/", strings.TrimPrefix(group, root)); dir != "/"; dir = path.Dir(dir) {
			dirs = append(dirs, path.Join(point, dir))
		}
		dirs = append(dirs, point)
	}
	return dirs
}

func listed(word, commaList string) bool { return slices.Contains(strings.Split(commaList, ","), word) }
