package libmpi

import "github.com/gocosma/gocosma/internal/dl"

// family names an ABI.
type family string

const (
	openMPI family = "Open MPI"
	mpich   family = "MPICH" // also Cray MPICH, Intel MPI and MVAPICH
)

// handle is an MPI object: an address in Open MPI, a C int in MPICH. It must start
// as 0 when MPI is to store one, since MPICH fills only its low half.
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
	family family

	world    handle // MPI_COMM_WORLD
	self     handle // MPI_COMM_SELF
	commNull handle // MPI_COMM_NULL

	byte       handle       // MPI_BYTE
	float      handle       // MPI_FLOAT
	double     handle       // MPI_DOUBLE
	cxxComplex complexTypes // MPI_CXX_FLOAT_COMPLEX and MPI_CXX_DOUBLE_COMPLEX
	cComplex   complexTypes // MPI_C_FLOAT_COMPLEX and MPI_C_DOUBLE_COMPLEX

	errorsReturn   handle  // MPI_ERRORS_RETURN
	max            handle  // MPI_MAX
	statusIgnore   uintptr // MPI_STATUS_IGNORE
	anySource      int     // MPI_ANY_SOURCE
	sourceIndex    int     // of MPI_SOURCE among the ints of a status
	nullCopyAttr   uintptr // MPI_COMM_NULL_COPY_FN
	nullDeleteAttr uintptr // MPI_COMM_NULL_DELETE_FN
}

// complexTypes is the datatypes for complex numbers in both precisions.
type complexTypes struct{ ofFloats, ofDoubles handle }

var mpichABI = abi{
	family:       mpich,
	world:        0x44000000,
	self:         0x44000001,
	commNull:     0x04000000,
	byte:         0x4c00010d,
	float:        0x4c00040a,
	double:       0x4c00080b,
	cxxComplex:   complexTypes{ofFloats: 0x4c000834, ofDoubles: 0x4c001035},
	cComplex:     complexTypes{ofFloats: 0x4c000840, ofDoubles: 0x4c001041},
	errorsReturn: 0x54000001,
	max:          0x58000001,
	statusIgnore: 1,
	anySource:    -2,
	sourceIndex:  2,
}

// symbol looks in the global scope, where profilers override MPI's functions
// and where a program holds its own copies of Open MPI's objects.
func symbol(name string) uintptr { return uintptr(dl.Process().Sym(name)) }

func openMPIABI() abi {
	object := func(name string) handle { return symbol("ompi_mpi_" + name) }
	return abi{
		family:         openMPI,
		world:          object("comm_world"),
		self:           object("comm_self"),
		commNull:       object("comm_null"),
		byte:           object("byte"),
		float:          object("float"),
		double:         object("double"),
		cxxComplex:     complexTypes{ofFloats: object("cxx_cplex"), ofDoubles: object("cxx_dblcplex")},
		cComplex:       complexTypes{ofFloats: object("c_float_complex"), ofDoubles: object("c_double_complex")},
		errorsReturn:   object("errors_return"),
		max:            object("op_max"),
		anySource:      -1,
		nullCopyAttr:   symbol("OMPI_C_MPI_COMM_NULL_COPY_FN"),
		nullDeleteAttr: symbol("OMPI_C_MPI_COMM_NULL_DELETE_FN"),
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
// It returns "" if neither could have made it.
func familyOfComm(fortran int32) family {
	const (
		mpichKindBits = 0x3c000000
		mpichCommKind = 0x04000000
	)
	switch {
	case fortran&mpichKindBits == mpichCommKind:
		return mpich
	case fortran >= 0 && fortran < 1<<24:
		return openMPI
	}
	return ""
}
