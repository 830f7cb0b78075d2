package libmpi

import (
	"errors"

	"github.com/gocosma/gocosma/internal/dense"
)

// datatypes says how each kind of element travels.
type datatypes struct {
	of          [dense.Complex128 + 1]handle // by kind
	perComplex  int                          // items of its datatype in one complex element: 1, or 2 if that is a real one
	complexName string
}

// describe returns the count and the datatype of some elements.
func (d *datatypes) describe(count int, kind dense.Kind) (int, handle) {
	if kind.IsComplex() {
		count *= d.perComplex
	}
	return count, d.of[kind]
}

// chooseDatatypes takes the first complex types that work. An MPI built without
// a C++ compiler, as Cray's is, has null handles for the C++ ones.
func (l *Library) chooseDatatypes() error {
	comm, err := query[handle]("MPI_Comm_dup", l.abi.self)
	if err != nil {
		return err
	}
	choose := func(name string, perComplex int, types complexTypes) {
		l.types = datatypes{
			of: [...]handle{
				dense.Byte:       l.abi.byte,
				dense.Float32:    l.abi.float,
				dense.Float64:    l.abi.double,
				dense.Complex64:  types.ofFloats,
				dense.Complex128: types.ofDoubles,
			},
			perComplex:  perComplex,
			complexName: name,
		}
	}
	works := func(types complexTypes) bool {
		return hasSize(comm, types.ofFloats, dense.Complex64.Size()) &&
			hasSize(comm, types.ofDoubles, dense.Complex128.Size())
	}
	err = call("MPI_Comm_set_errhandler", comm, l.abi.errorsReturn)
	if err == nil {
		switch {
		case works(l.abi.cxxComplex):
			choose("MPI_CXX_DOUBLE_COMPLEX", 1, l.abi.cxxComplex)
		case works(l.abi.cComplex):
			choose("MPI_C_DOUBLE_COMPLEX", 1, l.abi.cComplex)
		default:
			choose("pairs of MPI_DOUBLE", 2, complexTypes{ofFloats: l.abi.float, ofDoubles: l.abi.double})
		}
	}
	return errors.Join(err, free("MPI_Comm_free", comm))
}

// hasSize reports whether a datatype exists and has the wanted bytes. It asks through
// a communicator whose errors return. MPI_Type_size takes none, and would abort the
// job on a null type.
func hasSize(comm, datatype handle, want int) bool {
	if datatype == 0 {
		return false
	}
	size, err := query[int32]("MPI_Pack_size", 1, datatype, comm)
	return err == nil && int(size) == want
}
