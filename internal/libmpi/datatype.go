package libmpi

import (
	"errors"

	"github.com/gocosma/gocosma/internal/dense"
)

// datatypes says how each kind of element travels.
type datatypes struct {
	of          [dense.Complex128 + 1]handle
	perComplex  int // of its datatype in one complex element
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
	comm, err := query[handle]("MPI_Comm_dup", l.self)
	if err != nil {
		return err
	}
	choose := func(name string, perComplex int, pair [2]handle) {
		l.types = datatypes{[...]handle{l.byte, l.float, l.double, pair[0], pair[1]}, perComplex, name}
	}
	works := func(pair [2]handle) bool {
		return hasSize(comm, pair[0], dense.Complex64.Size()) && hasSize(comm, pair[1], dense.Complex128.Size())
	}
	switch err = call("MPI_Comm_set_errhandler", comm, l.errorsReturn); {
	case err != nil:
	case works(l.cxxComplex):
		choose("MPI_CXX_DOUBLE_COMPLEX", 1, l.cxxComplex)
	case works(l.cComplex):
		choose("MPI_C_DOUBLE_COMPLEX", 1, l.cComplex)
	default:
		choose("pairs of MPI_DOUBLE", 2, [2]handle{l.float, l.double})
	}
	return errors.Join(err, free("MPI_Comm_free", comm))
}

// hasSize asks through a communicator whose errors return. MPI_Type_size takes
// none, and would abort the job on a null type.
func hasSize(comm, datatype handle, want int) bool {
	if datatype == 0 {
		return false
	}
	size, err := query[int32]("MPI_Pack_size", 1, datatype, comm)
	return err == nil && int(size) == want
}
