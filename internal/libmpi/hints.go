package libmpi

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// hint is an installation of MPI that the user's environment points to.
type hint struct {
	from     string // what points to it, for messages
	prefix   string
	sitePMIx bool // see [candidate]
}

// hints returns the installations that the user seems to want, the surest first.
func hints(l launcher) []hint {
	var all []hint
	if l.protocol == openRTE || l.protocol == pmi { // the other launchers belong to no MPI
		all = append(all, hint{from: "the launcher", prefix: prefixOf(launcherProgram())})
	}
	all = append(all,
		hint{from: "CRAY_MPICH_DIR", prefix: os.Getenv("CRAY_MPICH_DIR"), sitePMIx: true},
		hint{from: "I_MPI_ROOT", prefix: os.Getenv("I_MPI_ROOT"), sitePMIx: os.Getenv("I_MPI_PMI_LIBRARY") != ""},
	)
	for _, program := range []string{"mpicc", "mpiexec"} {
		path, _ := exec.LookPath(program) // empty if there is none
		h := hint{from: "the " + program + " on PATH", prefix: prefixOf(path)}
		if h.hasMPIFiles() { // and is not a mere wrapper script
			all = append(all, h)
		}
	}
	// The system's prefix says nothing about the user's wishes. It is searched last, after LD_LIBRARY_PATH.
	return slices.DeleteFunc(all, func(h hint) bool { return h.prefix == "" || h.prefix == systemPrefix })
}

var libraryDirs = []string{"lib/release", "lib", "lib64", "intel64/lib/release"}

// hasMPIFiles reports whether the prefix has anything like an MPI library, usable or not.
func (h hint) hasMPIFiles() bool {
	return slices.ContainsFunc(libraryDirs, func(dir string) bool {
		found, _ := fs.Glob(os.DirFS(filepath.Join(h.prefix, dir)), "libmpi*") // the pattern is well formed
		return found != nil
	})
}

// libraries returns the MPIs under the prefix.
func (h hint) libraries() (found []candidate) {
	for _, dir := range libraryDirs {
		for _, c := range inDir(filepath.Join(h.prefix, dir)) {
			c.sitePMIx = h.sitePMIx
			found = append(found, c)
		}
	}
	return found
}

// prefixOf returns the directory above the bin that holds a program, or "".
func prefixOf(program string) string {
	path, err := filepath.EvalSymlinks(program)
	if err != nil || program == "" {
		return ""
	}
	return filepath.Dir(filepath.Dir(path))
}

var (
	// launcherName matches the programs that start ranks on a node: those of
	// Hydra, Open MPI and mpirun_rsh.
	launcherName = regexp.MustCompile(`^(hydra_pmi_proxy|orted|orterun|prted|prte|prterun|mpispawn)$`)
	parentLine   = regexp.MustCompile(`(?m)^PPid:\s*([1-9]\d*)$`)
)

// launcherProgram returns the file of the nearest ancestor of this process that
// is an MPI's launcher, or "". Scripts and profilers may stand between the two.
// It follows /proc's own numbers, which in a container need not be ours.
func launcherProgram() string {
	const generations = 16
	pid := "self"
	for range generations {
		status, _ := os.ReadFile("/proc/" + pid + "/status")
		parent := parentLine.FindSubmatch(status)
		if parent == nil {
			return ""
		}
		pid = string(parent[1])
		program, _ := os.Readlink("/proc/" + pid + "/exe") // fails for another user's
		if launcherName.MatchString(filepath.Base(program)) {
			return program
		}
	}
	return ""
}

// Doubt says that the search may have loaded another MPI than the user meant.
// Its texts name the cure, and are empty if there is no doubt.
type Doubt struct {
	Problem string // that MPI is broken or unknown
	Note    string // that MPI cannot be started by this launcher
}

// doubtAbout judges the library that the search has loaded, after the errors of
// those that it tried first.
func doubtAbout(loaded candidate, l launcher, broken []string) Doubt {
	if len(broken) > 0 {
		problem := fmt.Sprintf("%s is in use because a better choice did not load (%s): "+
			"load the modules that it needs, or set COSMA_MPI_LIB to the library that you want",
			loaded.name, strings.Join(broken, "; "))
		return Doubt{Problem: problem}
	}
	all := hints(l)
	if !loaded.system || len(all) == 0 {
		return Doubt{}
	}
	wanted := all[0]
	libraries := wanted.libraries()
	if slices.ContainsFunc(libraries, loaded.sameFile) {
		return Doubt{}
	}
	fact := fmt.Sprintf("the system's %s is in use, but %s belongs to %s", loaded.name, wanted.from, wanted.prefix)
	if len(libraries) > 0 {
		note := fmt.Sprintf("%s, whose MPI does not fit %s: to use that one, start it with its own launcher", fact, l.name)
		return Doubt{Note: note}
	}
	problem := fact + ", which has no MPI 3 library of a known name and ABI: set COSMA_MPI_LIB to the library that you want"
	return Doubt{Problem: problem}
}
