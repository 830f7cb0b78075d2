package libmpi

import "github.com/gocosma/gocosma/internal/dl"

// family names an ABI.
type family string

const (
	openMPI family = "Open MPI"
	mpich   family = "MPICH" // also Cray MPICH, Intel MPI and MVAPICH
)

// handle is an MPI object: an address in Open MPI, a C int in MPICH. A function
// that returns one of the latter fills the low half.
type handle = uintptr

// The constants that both ABIs share.
const (
	threadSerialized = 2
	undefinedRank    = -32766
	maxText          = 8192 // covers error texts and version texts
)

var threadLevels = []string{"MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED", "MPI_THREAD_SERIALIZED", "MPI_THREAD_MULTIPLE"}

// abi holds what mpi.h would say, where the ABIs differ.
type abi struct {
	family                       family
	world, self, commNull        handle
	errorsReturn                 handle
	byte, float, double          handle
	cxxComplex, cComplex         [2]handle // of floats, of doubles
	max                          handle
	statusIgnore                 uintptr
	anySource                    int
	sourceIndex                  int     // of MPI_SOURCE among the ints of a status
	nullCopyAttr, nullDeleteAttr uintptr // functions
}

var mpichABI = abi{
	family: mpich,
	world:  0x44000000, self: 0x44000001, commNull: 0x04000000,
	errorsReturn: 0x54000001,
	byte:         0x4c00010d, float: 0x4c00040a, double: 0x4c00080b,
	cxxComplex:   [2]handle{0x4c000834, 0x4c001035},
	cComplex:     [2]handle{0x4c000840, 0x4c001041},
	max:          0x58000001,
	statusIgnore: 1, anySource: -2, sourceIndex: 2,
}

// symbol looks in the global scope, where profilers override MPI's functions
// and where a program holds its own copies of Open MPI's objects.
func symbol(name string) uintptr { return uintptr(dl.Process().Sym(name)) }

func openMPIABI() abi {
	object := func(name string) handle { return symbol("ompi_mpi_" + name) }
	return abi{
		family: openMPI,
		world:  object("comm_world"), self: object("comm_self"), commNull: object("comm_null"),
		errorsReturn: object("errors_return"),
		byte:         object("byte"), float: object("float"), double: object("double"),
		cxxComplex:   [2]handle{object("cxx_cplex"), object("cxx_dblcplex")},
		cComplex:     [2]handle{object("c_float_complex"), object("c_double_complex")},
		max:          object("op_max"),
		anySource:    -1,
		nullCopyAttr: symbol("OMPI_C_MPI_COMM_NULL_COPY_FN"), nullDeleteAttr: symbol("OMPI_C_MPI_COMM_NULL_DELETE_FN"),
	}
}

// abiOf recognises a library by a symbol that its mpi.h refers to.
func abiOf(lib *dl.Lib) (abi, bool) {
	if lib.Sym("ompi_mpi_comm_world") != nil {
		return openMPIABI(), true
	}
	return mpichABI, lib.Sym("MPIR_Dup_fn") != nil
}

// familyOfComm tells from a communicator's Fortran handle which ABI made it.
// Open MPI counts from 0, and MPICH has the kind of object in the high bits.
func familyOfComm(fortran int32) family {
	switch {
	case fortran&0x3c000000 == 0x04000000:
		return mpich
	case fortran >= 0 && fortran < 1<<24:
		return openMPI
	}
	return ""
}
