package cuda

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/gocosma/gocosma/internal/dl"
)

// candidate is a library that may be there.
type candidate struct {
	name   string // a path, or a soname for the loader to find
	soname string
}

// candidates lists where the versions of a library may be, best first: in the
// process, on LD_LIBRARY_PATH, where the loader itself looks, and in the toolkit.
// Only within one place does the order of the sonames count. One file may be listed twice.
func candidates(sonames ...string) (list []candidate) {
	inDir := func(dir string) {
		for _, soname := range sonames {
			path, _ := filepath.Abs(filepath.Join(dir, soname)) // or none, which Stat refuses
			_, err := os.Stat(path)
			if err == nil {
				list = append(list, candidate{name: path, soname: soname})
			}
		}
	}
	for _, soname := range sonames {
		if dl.IsLoaded(soname) {
			list = append(list, candidate{name: soname, soname: soname})
		}
	}
	for _, dir := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		inDir(dir)
	}
	for _, soname := range sonames {
		list = append(list, candidate{name: soname, soname: soname})
	}
	inDir(filepath.Join(cmp.Or(os.Getenv("CUDA_HOME"), "/usr/local/cuda"), "lib64"))
	return list
}
