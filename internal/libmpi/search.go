package libmpi

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// candidate is an MPI library that is known without loading it: to load one is
// to be stuck with it.
type candidate struct {
	name   string // a path, or a soname that is left to the dynamic loader
	family family
	// sitePMIx is set for a vendor's MPI that reaches PMIx through a library of the site.
	sitePMIx bool
	// system is set if nothing in the user's environment points to it.
	system bool
}

var (
	systemPrefix = "/usr"
	// multiarch is the directory below lib where Debian keeps libraries.
	multiarch = map[string]string{"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}[runtime.GOARCH]
)

// installed returns the MPIs that the launcher and the user's modules point to,
// and then those of the system.
func installed(l launcher) (found []candidate) {
	var all []candidate
	for _, h := range hints(l) {
		all = append(all, h.libraries()...)
	}
	for _, dir := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		all = append(all, inDir(dir)...)
	}
	for _, dir := range []string{"lib/" + multiarch, "lib64", "lib"} {
		for _, c := range inDir(filepath.Join(systemPrefix, dir)) {
			c.system = true
			all = append(all, c)
		}
	}
	for _, c := range all {
		if !slices.ContainsFunc(found, c.sameFile) {
			found = append(found, c)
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
	all := installed(l)
	for _, s := range sonames {
		isPlainName := !strings.ContainsAny(s.pattern, "*[")
		if isPlainName { // which the dynamic loader may find elsewhere
			all = append(all, candidate{name: s.pattern, family: s.family, system: true})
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
		return c.family == openMPI || c.sitePMIx || slices.Contains(symbolsOfFile(c.name), "PMIx_Init")
	}
	return true
}
