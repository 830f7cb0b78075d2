package libmpi

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
)

// soname is a pattern for the file name of some MPIs.
type soname struct {
	pattern string
	family  family // empty if only the file can tell
}

// sonames lists the file names of the MPIs, most wanted first.
var sonames = []soname{
	{pattern: "libmpi.so.40", family: openMPI},
	// Cray has a library for each compiler.
	{pattern: "libmpi_cray.so.12", family: mpich},
	{pattern: "libmpi_gnu.so.12", family: mpich},
	{pattern: "libmpi_gnu*.so.12", family: mpich},
	{pattern: "libmpi_intel.so.12", family: mpich},
	{pattern: "libmpi_nvidia.so.12", family: mpich},
	{pattern: "libmpi_aocc.so.12", family: mpich},
	{pattern: "libmpi_amd.so.12", family: mpich},
	{pattern: "libmpi.so.12", family: mpich},
	{pattern: "libmpich.so.12", family: mpich},
	// MVAPICH 4 is libmpi.so.0, but so is Open MPI 1.4, which is too old.
	{pattern: "libmpi.so.[0-9]"},
	{pattern: "libmpi.so.[1-9][0-9]"},
}

// isMPI reports whether a path has the name of an MPI library, with any minor version.
func isMPI(path string) bool {
	return slices.ContainsFunc(sonames, func(s soname) bool {
		matches, _ := filepath.Match(s.pattern+"*", filepath.Base(path))
		return matches
	})
}

// inDir returns the MPI libraries of a directory, most wanted first.
func inDir(dir string) (found []candidate) {
	entries, _ := os.ReadDir(dir) // most directories do not exist
	for _, s := range sonames {
		for _, entry := range entries {
			matches, _ := filepath.Match(s.pattern, entry.Name())
			if !matches {
				continue
			}
			c := candidate{name: filepath.Join(dir, entry.Name()), family: s.family}
			if slices.ContainsFunc(found, c.sameFile) {
				continue
			}
			if c.family == "" {
				c.family = familyOfFile(c.name)
			}
			if c.family != "" {
				found = append(found, c)
			}
		}
	}
	return found
}

// familyOfFile tells a library's ABI without loading it, as [abiOf] does after.
// It returns "" for anything that is not a library of MPI 3 or later.
func familyOfFile(path string) family {
	names := symbolsOfFile(path)
	switch {
	case !slices.Contains(names, "MPI_Comm_idup"):
		return ""
	case slices.Contains(names, "ompi_mpi_comm_world"):
		return openMPI
	case slices.Contains(names, "MPIR_Dup_fn"):
		return mpich
	}
	return ""
}

// symbolsOfFile returns what a library exports and imports: nothing, if it cannot be read.
func symbolsOfFile(path string) (names []string) {
	f, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	symbols, _ := f.DynamicSymbols()
	for _, s := range symbols {
		names = append(names, s.Name)
	}
	return names
}
