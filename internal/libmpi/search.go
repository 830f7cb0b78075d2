package libmpi

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// sonames lists the file names of the MPIs, most wanted first.
var sonames = []struct {
	pattern string
	family  family
}{
	{"libmpi.so.40", openMPI},
	{"libmpi_cray.so.12", mpich},
	{"libmpi_gnu*.so.12", mpich},
	{"libmpi_intel.so.12", mpich},
	{"libmpi.so.12", mpich},
	{"libmpich.so.12", mpich},
}

// candidate is an MPI library, known by its name alone: to load one is to be
// stuck with it.
type candidate struct {
	name   string // a path, or a soname that is left to the dynamic loader
	family family
	// sitePMIx is set for a vendor's MPI that reaches PMIx through a library of the site.
	sitePMIx bool
}

// multiarch is the directory below lib where Debian keeps libraries.
var multiarch = map[string]string{"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}[runtime.GOARCH]

// installed returns the MPIs that the user's modules point to, and then those of the system.
func installed() (found []candidate) {
	add := func(prefix string, sitePMIx bool, subdirs ...string) {
		if prefix == "" {
			return
		}
		for _, subdir := range subdirs {
			for _, c := range inDir(filepath.Join(prefix, subdir)) {
				if c.sitePMIx = sitePMIx; !slices.ContainsFunc(found, c.sameFile) {
					found = append(found, c)
				}
			}
		}
	}
	add(os.Getenv("CRAY_MPICH_DIR"), true, "lib")
	add(os.Getenv("I_MPI_ROOT"), os.Getenv("I_MPI_PMI_LIBRARY") != "", "lib/release", "lib", "intel64/lib/release")
	// The system's prefix says nothing about the user's wishes, so it waits for LD_LIBRARY_PATH.
	for _, program := range []string{"mpicc", "mpiexec"} {
		if prefix := prefixOf(program); prefix != "/usr" {
			add(prefix, false, "lib", "lib64")
		}
	}
	for _, dir := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		add(dir, false, ".")
	}
	add(systemPrefix, false, "lib/"+multiarch, "lib64", "lib")
	return found
}

var systemPrefix = "/usr"

// prefixOf returns the directory above the bin that holds a program, or "".
func prefixOf(program string) string {
	path, err := exec.LookPath(program)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return ""
	}
	return filepath.Dir(filepath.Dir(path))
}

func inDir(dir string) (found []candidate) {
	entries, _ := os.ReadDir(dir) // most directories do not exist
	for _, s := range sonames {
		for _, entry := range entries {
			if ok, _ := filepath.Match(s.pattern, entry.Name()); ok {
				found = append(found, candidate{name: filepath.Join(dir, entry.Name()), family: s.family})
			}
		}
	}
	return found
}

func (c candidate) sameFile(other candidate) bool {
	a, errA := os.Stat(c.name)
	b, errB := os.Stat(other.name)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// candidates returns the libraries to try under a launcher, in order.
func candidates(l launcher) []candidate {
	all := installed()
	for _, s := range sonames {
		if !strings.Contains(s.pattern, "*") {
			all = append(all, candidate{name: s.pattern, family: s.family})
		}
	}
	return slices.DeleteFunc(all, func(c candidate) bool { return !c.fits(l.protocol) })
}

func (c candidate) fits(p protocol) bool {
	switch p {
	case openRTE:
		return c.family == openMPI
	case pmi, unannounced:
		return c.family == mpich
	case pmix:
		return c.family == openMPI || c.sitePMIx || importsPMIx(c.name)
	}
	return true
}

func importsPMIx(path string) bool {
	f, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	symbols, _ := f.DynamicSymbols() // none, if they cannot be read
	return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "PMIx_Init" })
}

// isMPI reports whether a path has the name of an MPI library, with any minor version.
func isMPI(path string) bool {
	for _, s := range sonames {
		if ok, _ := filepath.Match(s.pattern+"*", filepath.Base(path)); ok {
			return true
		}
	}
	return false
}
