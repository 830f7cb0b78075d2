// Package dense describes column-major arrays of the four scalar types, on the
// host or on a device, and copies between those on the host.
//
// The scalar type is a value here, a Kind, because schedules, transports and
// native libraries are the same for all four. Only arithmetic is generic.
package dense

// Scalar is the set of element types.
type Scalar interface {
	float32 | float64 | complex64 | complex128
}

// Kind names an element type at run time.
type Kind uint8

// The kinds. Byte is for control messages only.
const (
	Byte Kind = iota
	Float32
	Float64
	Complex64
	Complex128
)

// KindOf returns the Kind of T.
func KindOf[T Scalar]() Kind {
	switch any(T(0)).(type) {
	case float32:
		return Float32
	case float64:
		return Float64
	case complex64:
		return Complex64
	}
	return Complex128
}

// Size returns the bytes of one element.
func (k Kind) Size() int {
	return [...]int{Byte: 1, Float32: 4, Float64: 8, Complex64: 8, Complex128: 16}[k]
}

// IsComplex reports whether an element is a pair of reals.
func (k Kind) IsComplex() bool { return k >= Complex64 }

// Real returns the kind of an element's real part.
func (k Kind) Real() Kind {
	return [...]Kind{Byte: Byte, Float32: Float32, Float64: Float64, Complex64: Float32, Complex128: Float64}[k]
}

// Flops returns the real operations in one multiply-add.
func (k Kind) Flops() float64 {
	if k.IsComplex() {
		return 8
	}
	return 2
}

// String returns the name that the commands use for k.
func (k Kind) String() string {
	return [...]string{Byte: "byte", Float32: "float", Float64: "double", Complex64: "zfloat", Complex128: "zdouble"}[k]
}

// Widen returns x as a complex128, which holds every scalar exactly.
func Widen[T Scalar](x T) complex128 {
	switch x := any(x).(type) {
	case float32:
		return complex(float64(x), 0)
	case float64:
		return complex(x, 0)
	case complex64:
		return complex128(x)
	}
	return any(x).(complex128)
}

// Narrow rounds z to a T. Real types drop the imaginary part.
func Narrow[T Scalar](z complex128) (x T) {
	switch p := any(&x).(type) {
	case *float32:
		*p = float32(real(z))
	case *float64:
		*p = real(z)
	case *complex64:
		*p = complex64(z)
	case *complex128:
		*p = z
	}
	return x
}

// Op is what is done to a stored array before it is used. Ops compose by XOR.
type Op uint8

// The ops. BLAS has no plain Conj.
const (
	NoTrans   Op = 0
	Trans     Op = 1
	Conj      Op = 2
	ConjTrans Op = Trans | Conj
)

// Transposes reports whether op swaps rows and columns.
func (op Op) Transposes() bool { return op&Trans != 0 }

// Conjugates reports whether op negates imaginary parts.
func (op Op) Conjugates() bool { return op&Conj != 0 }

// Orient swaps a row and a column quantity if op transposes.
func Orient[V any](op Op, row, col V) (V, V) {
	if op.Transposes() {
		return col, row
	}
	return row, col
}
