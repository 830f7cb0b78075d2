package libmpi

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dl"
)

// deviceSupport says whether MPI takes buffers in CUDA device memory.
type deviceSupport struct {
	aware  bool
	whyNot string // with the cure; empty if MPI was simply built without support
}

// examineDeviceSupport asks about this run. Some MPIs answer only for their
// build, and would then crash on a device pointer.
func (l *Library) examineDeviceSupport() deviceSupport {
	if l.isCray() {
		return l.crayDeviceSupport()
	}
	env := variables(os.Getenv)
	claimed := claimsCUDA()
	var whyNot string
	switch {
	case l.abi.family == openMPI && claimed:
		whyNot = openMPIObstacle()
	case strings.HasPrefix(l.vendor, "MVAPICH2") && claimed && env.number("MV2_USE_CUDA") == 0:
		whyNot = "MVAPICH2 has CUDA support, but it is off: set MV2_USE_CUDA=1"
	case strings.HasPrefix(l.vendor, "Intel") && !claimed && env.number("I_MPI_OFFLOAD") == 0:
		whyNot = "Intel MPI's GPU support is off: set I_MPI_OFFLOAD=1"
	case l.abi.family == mpich:
		whyNot = mpichObstacle()
	}
	return deviceSupport{aware: claimed && whyNot == "", whyNot: whyNot}
}

// claimsCUDA returns the library's own answer.
func claimsCUDA() bool {
	const cuda = 0 // MPIX_GPU_SUPPORT_CUDA
	switch {
	case symbol("MPIX_GPU_query_support") != 0:
		supported, err := query[int32]("MPIX_GPU_query_support", cuda)
		return err == nil && supported != 0
	case symbol("MPIX_Query_cuda_support") != 0:
		return int32(invoke("MPIX_Query_cuda_support")) == 1
	}
	return false
}

// mpichObstacle names the variable, if any, that switches GPU support off in
// MPICH or MVAPICH.
func mpichObstacle() string {
	for _, name := range []string{"MPIR_CVAR_ENABLE_GPU", "MVP_ENABLE_GPU", "MPICH_ENABLE_GPU"} {
		value := os.Getenv(name)
		if value == "0" {
			return name + "=0 switches MPI's GPU support off: unset it"
		}
		if value != "" { // it overrides the later ones
			break
		}
	}
	return ""
}

// openMPIObstacle says why an Open MPI that was built with CUDA cannot use it.
func openMPIObstacle() string {
	// This variable holds the parameter of the same name, wherever the user has set it.
	// Open MPI also clears it if it finds no CUDA driver.
	enabled := (*bool)(dl.Process().Sym("opal_cuda_support"))
	switch {
	case enabled != nil && !*enabled:
		return "Open MPI has CUDA support, but opal_cuda_support is off or there is no driver: set OMPI_MCA_opal_cuda_support=1"
	case messageLayer() != "ucx":
		return ""
	case !ucxAllowsCUDA(os.Getenv("UCX_TLS")):
		return "Open MPI runs on UCX, and UCX_TLS leaves CUDA out: add cuda to it, or unset it"
	case !hasLibrary("libuct_cuda.so"):
		return "Open MPI runs on a UCX without CUDA support: load one with it, or set OMPI_MCA_pml=ob1"
	}
	return ""
}

// messageLayer returns the name of the PML that Open MPI has chosen, such as "ob1".
func messageLayer() string {
	const nameOffset = 84 // of mca_component_name in mca_base_component_t
	component := dl.Process().Sym("mca_pml_base_selected_component")
	if component == nil {
		return ""
	}
	field := (*[64]byte)(unsafe.Add(component, nameOffset))
	name, _, _ := bytes.Cut(field[:], []byte{0})
	return string(name)
}

// ucxAllowsCUDA reads a list of UCX's transports, such as "rc,sm,cuda". One that
// begins with ^ names those that are left out.
func ucxAllowsCUDA(list string) bool {
	list, leftOut := strings.CutPrefix(list, "^")
	names := strings.Split(list, ",")
	hasCUDA := slices.Contains(names, "cuda") || slices.Contains(names, "cuda_copy")
	if leftOut {
		return !hasCUDA
	}
	return hasCUDA || list == "" || slices.Contains(names, "all")
}

// hasLibrary reports whether the process has a library whose file name begins so.
func hasLibrary(prefix string) bool {
	return slices.ContainsFunc(dl.Loaded(), func(path string) bool {
		return strings.HasPrefix(filepath.Base(path), prefix)
	})
}
