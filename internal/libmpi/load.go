// Package libmpi finds an MPI library that fits the launcher, opens it at run
// time, and binds the few functions that the transport needs, in both ABIs.
//
// [Start], in process.go, shows the order. It detects the launcher (detect.go), lists
// the libraries that fit it (search.go), loads the first that will (load.go), and
// starts MPI. A [Comm] (comm.go) then opens the links that carry messages (link.go).
// There is no mpi.h: abi.go has its constants, and call.go calls functions by name.
package libmpi

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dl"
	"github.com/gocosma/gocosma/internal/settings"
)

// Library is the MPI of this process.
type Library struct {
	abi          abi
	path, vendor string
	hot          hotCalls
	doubt        Doubt
	noGTL        error // why Cray's GPU transport library is not loaded, though it was wanted

	// Known once MPI runs.
	threadLevel string
	device      deviceSupport
	onHost      place
	types       datatypes
	attributes  attributes
}

func (l *Library) String() string { return fmt.Sprintf("%s (%s)", l.vendor, l.path) }

var errNotFound = errors.New("no MPI library was found")

// environment returns the settings. Malformed ones are for the context to
// report, on all ranks, once there is a way to reach them.
func environment() settings.Settings {
	s, _ := settings.FromEnv()
	return s
}

// load binds the MPI that is in the process, else the one that the user names,
// else one that fits the launcher.
func load(l launcher) (*Library, error) {
	lib, err := loadResident()
	if lib != nil || err != nil {
		return lib, err
	}
	name := environment().MPILib
	if name == "" {
		return search(l)
	}
	noGTL := loadGTL(name)
	lib, err = open(name)
	if err != nil {
		return nil, fmt.Errorf("COSMA_MPI_LIB=%s: %w; correct the variable, or unset it to have an MPI searched for", name, err)
	}
	lib.noGTL = noGTL
	return lib, nil
}

// search binds the first library that fits the launcher and loads.
func search(l launcher) (*Library, error) {
	var broken []string
	for _, c := range candidates(l) {
		var noGTL error
		if c.family == mpich {
			noGTL = loadGTL(c.name)
		}
		handle, err := dl.Open(c.name, true)
		if err != nil {
			if filepath.IsAbs(c.name) {
				broken = append(broken, err.Error())
			}
			continue
		}
		lib, err := bind(handle)
		if err != nil {
			return nil, err
		}
		c.name = lib.path
		lib.doubt = doubtAbout(c, l, broken)
		lib.noGTL = noGTL
		return lib, nil
	}
	return nil, notFound(l, broken)
}

func notFound(l launcher, broken []string) error {
	err := errNotFound
	if l.protocol != noLauncher {
		err = fmt.Errorf("%w for %s, which started this process", err, l.name)
	}
	others := otherThan("")
	switch {
	case broken != nil:
		err = fmt.Errorf("%w (%s)", err, strings.Join(broken, "; "))
	case others != nil:
		err = fmt.Errorf("%w (it cannot start %s)", err, strings.Join(others, " or "))
	}
	return fmt.Errorf("%w: %s", err, l.cure())
}

// loadResident binds the MPI that the host program has loaded, or returns nil.
func loadResident() (*Library, error) {
	paths := slices.DeleteFunc(dl.Loaded(), func(path string) bool { return !isMPI(path) })
	if len(paths) > 1 {
		return nil, fmt.Errorf("two MPIs are in this process, %s and %s: build the program and its libraries with one", paths[0], paths[1])
	}
	// PMPI_Init is the library's own, where MPI_Init may be a profiler's.
	path := dl.PathOf(dl.Process().Sym("PMPI_Init"))
	if path != "" {
		paths = []string{path}
	}
	if len(paths) == 0 {
		return nil, nil
	}
	lib, err := open(paths[0])
	if err != nil {
		return nil, err
	}
	name := environment().MPILib
	if name != "" && !dl.IsLoaded(name) {
		return nil, fmt.Errorf("the program already has %v, but COSMA_MPI_LIB names %s: "+
			"unset it, since a process can hold only one MPI", lib, name)
	}
	return lib, nil
}

func open(name string) (*Library, error) {
	lib, err := dl.Open(name, true)
	if err != nil {
		return nil, err
	}
	return bind(lib)
}

// bind learns a loaded library's ABI and name, and finds its functions.
func bind(lib *dl.Lib) (*Library, error) {
	if lib.Sym("MPI_Comm_idup") == nil {
		return nil, fmt.Errorf("%s is not a library of MPI 3 or later", lib.Path())
	}
	abi, ok := abiOf(lib)
	if !ok {
		return nil, fmt.Errorf("%s has neither Open MPI's ABI nor MPICH's", lib.Path())
	}
	l := &Library{abi: abi, path: lib.Path()}
	l.hot = hotCalls{
		// Profilers need not count the check that precedes each of the others.
		finalized: symbol("PMPI_Finalized"),
		isend:     symbol("MPI_Isend"),
		irecv:     symbol("MPI_Irecv"),
		test:      symbol("MPI_Test"),
		iprobe:    symbol("MPI_Iprobe"),
	}
	var version text
	invoke("MPI_Get_library_version", uintptr(unsafe.Pointer(&version.bytes)), uintptr(unsafe.Pointer(&version.length)))
	l.vendor = vendorOf(version.String())
	return l, nil
}

// nameAndVersion captures the "Open MPI" and the "4.1.4" of "Open MPI v4.1.4, package: …",
// and the like in "MPICH Version: 4.0.2" and "MPI VERSION : CRAY MPICH version 8.1.25".
var nameAndVersion = regexp.MustCompile(`^(?:MPI VERSION\s*:\s*)?(.+?)(?:\s+(?i:version)\s*:?)?\s+v?(\d+\.[\w.]*\w)`)

// vendorOf shortens a library's account of itself to a name and a version.
func vendorOf(version string) string {
	if match := nameAndVersion.FindStringSubmatch(version); match != nil {
		name, number := match[1], match[2]
		return name + " " + number
	}
	line, _, _ := strings.Cut(version, "\n")
	return cmp.Or(strings.TrimSpace(line), "an unnamed MPI")
}

// otherThan returns the paths of the installed MPIs but one.
func otherThan(path string) (paths []string) {
	for _, c := range installed(detectLauncher(os.Getenv)) {
		if !c.sameFile(candidate{name: path}) {
			paths = append(paths, c.name)
		}
	}
	return paths
}
