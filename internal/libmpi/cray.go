package libmpi

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gocosma/gocosma/internal/dl"
)

// Cray MPICH reaches GPUs through a GPU transport library (GTL), one for each
// make of GPU, which its compilers link into a program. If crayGPUSwitch is 1
// and no GTL was loaded with MPI or before it, MPI_Init aborts.
const (
	crayGPUSwitch = "MPICH_GPU_SUPPORT_ENABLED"
	anyGTL        = "libmpi_gtl_"
	cudaGTL       = "libmpi_gtl_cuda.so"
)

func (l *Library) isCray() bool { return strings.Contains(l.vendor, "CRAY") }

func crayGPUsAreOn() bool { return variables(os.Getenv).number(crayGPUSwitch) != 0 }

// loadGTL loads the GTL for CUDA, if the MPI that is about to be loaded may
// need it. Only the loaded MPI can say whether it is Cray's.
func loadGTL(mpi string) error {
	if !crayGPUsAreOn() || hasLibrary(anyGTL) {
		return nil
	}
	const soname = cudaGTL + ".0"
	name := soname
	for _, dir := range gtlDirs(mpi) {
		path := filepath.Join(dir, soname)
		_, err := os.Stat(path)
		if err == nil {
			name = path
			break
		}
	}
	if lacksCUDARuntime(name) {
		return fmt.Errorf("%s is not linked with CUDA: put libcudart.so and libcuda.so.1 in LD_PRELOAD", name)
	}
	_, err := dl.Open(name, true)
	if err != nil {
		return fmt.Errorf("%w: load the cray-mpich and CUDA modules, or put %s in LD_PRELOAD", err, soname)
	}
	return nil
}

// gtlDirs lists where a GTL may be, those of the MPI's own release first. Cray
// installs ROOT/ofi/gnu/12.3/lib/libmpi_gnu.so.12 and ROOT/gtl/lib.
func gtlDirs(mpi string) (dirs []string) {
	path, err := filepath.EvalSymlinks(mpi)
	if err == nil && filepath.IsAbs(path) {
		dir := filepath.Dir(path)
		dirs = append(dirs, dir, filepath.Join(dir, "../../../../gtl/lib"))
	}
	for _, gpu := range []string{"nvidia90", "nvidia80", "nvidia70"} {
		dirs = append(dirs, strings.TrimPrefix(os.Getenv("PE_MPICH_GTL_DIR_"+gpu), "-L"))
	}
	root := os.Getenv("CRAY_MPICH_ROOTDIR")
	if root != "" {
		dirs = append(dirs, filepath.Join(root, "gtl/lib"))
	}
	dirs = append(dirs, filepath.SplitList(os.Getenv("CRAY_LD_LIBRARY_PATH"))...)
	return slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" })
}

// lacksCUDARuntime reports whether a library calls the CUDA runtime but leaves
// it to the program to link, as the GTL of Cray MPICH 8.1.27 does. The loader
// would end the process at its first such call.
func lacksCUDARuntime(path string) bool {
	f, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	needed, _ := f.ImportedLibraries() // none, if they cannot be read
	isRuntime := func(name string) bool { return strings.HasPrefix(name, "libcudart") }
	if slices.ContainsFunc(needed, isRuntime) {
		return false
	}
	imports, _ := f.ImportedSymbols()
	return slices.ContainsFunc(imports, func(s elf.ImportedSymbol) bool {
		ofRuntime := strings.HasPrefix(strings.TrimLeft(s.Name, "_"), "cuda")
		return ofRuntime && symbol(s.Name) == 0
	})
}

var errGTLTooLate = errors.New("the program has loaded MPI without it: link with -lmpi_gtl_cuda, or put " + cudaGTL + " in LD_PRELOAD")

// avoidGTLAbort switches GPU support off where MPI_Init would abort for want of
// a GTL. The variable stays off, since programs read it to learn what MPI takes.
func (l *Library) avoidGTLAbort(by launcher) error {
	if !l.isCray() || !crayGPUsAreOn() || hasLibrary(anyGTL) {
		return nil
	}
	l.noGTL = cmp.Or(l.noGTL, errGTLTooLate)
	if by.rank == 0 {
		environment().Logger(0).Warn("running without GPU-aware MPI", "cause", l.crayDeviceSupport().whyNot)
	}
	return os.Setenv(crayGPUSwitch, "0")
}

func (l *Library) crayDeviceSupport() deviceSupport {
	const missing = crayGPUSwitch + " is set, but Cray's GPU transport library for CUDA is not loaded: "
	switch {
	case crayGPUsAreOn() && hasLibrary(cudaGTL):
		return deviceSupport{aware: true}
	case crayGPUsAreOn() || l.noGTL != nil:
		return deviceSupport{whyNot: missing + cmp.Or(l.noGTL, errGTLTooLate).Error()}
	}
	return deviceSupport{whyNot: "Cray MPICH's GPU support is off: set " + crayGPUSwitch + "=1"}
}
