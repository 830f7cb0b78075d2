package ozaki

import (
	"math"
	"math/big"
	"slices"
	"sync"

	"github.com/gocosma/gocosma/internal/dense"
)

// Deepest is the depth up to which sums of products of residues fit in 32 bits.
const Deepest = 1 << 16

var (
	// realModuli are the largest numbers of 8 bits that are coprime to those before.
	realModuli = []int64{256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199, 197, 193, 191, 181}

	// complexModuli are odd, and each has a root r of −1: 64² = 17·241 − 1. So mapping
	// x + iy to x + ry, or to x − ry, preserves sums and products. Two real products
	// then determine a complex one.
	complexModuli = []int64{241, 233, 229, 221, 205, 197, 193, 181, 173, 157, 149, 137, 113, 109, 101, 97, 89, 73, 61}
)

// usualModuli is what a kind needs where the elements of each line are of one size.
var usualModuli = [...]int{dense.Float32: 7, dense.Float64: 14, dense.Complex64: 7, dense.Complex128: 15}

// A basis may have so many moduli fewer or more than usual. Each more admits a
// cosine about 14 times smaller, and takes memory whether it is used or not.
const (
	fewerModuli = 1
	moreModuli  = 4
)

// LimbBits is the size of a digit of [Limbs]. It is small enough that a float64 holds,
// for each digit, the exact sum over all moduli of a weight times a residue of 9 bits.
const LimbBits = 38

// Limbs is an integer in base 2^LimbBits, from its lowest digit.
type Limbs [4]float64

// Rounded returns the integer with at most three roundings, and with none if it is a
// float64. The limbs may be negative, or exceed their base.
func (l Limbs) Rounded() (x float64) {
	const base = 1 << LimbBits
	for i := range len(l) - 1 {
		carry := math.RoundToEven(l[i] / base)
		l[i] -= carry * base
		l[i+1] += carry
	}
	for _, limb := range slices.Backward(l[:]) {
		x = x*base + limb
	}
	return x
}

// Modulus is one modulus of a basis.
type Modulus struct {
	Value int64
	// Root is a square root of −1, for a complex kind.
	Root int64
	// Weight and ImaginaryWeight multiply residues in the sums that rebuild the two
	// parts of an element. A real kind has one residue. A complex kind has u and v,
	// from +Root and −Root, and the weights are for u + v and u − v.
	Weight, ImaginaryWeight Limbs
}

// Basis is the moduli of an emulated product.
type Basis struct {
	Kind   dense.Kind
	Moduli []Modulus
	// Product is that of the moduli.
	Product Limbs
	// Radius is the largest 2-norm of a scaled line.
	Radius float64
}

// Planes returns the number of INT8 products that the basis takes.
func (b *Basis) Planes() int {
	if b.Kind.IsComplex() {
		return 2 * len(b.Moduli)
	}
	return len(b.Moduli)
}

var allBases = sync.OnceValue(func() (bases [len(usualModuli)][]*Basis) {
	for kind := dense.Float32; kind <= dense.Complex128; kind++ {
		for count := usualModuli[kind] - fewerModuli; count <= usualModuli[kind]+moreModuli; count++ {
			bases[kind] = append(bases[kind], newBasis(kind, count))
		}
	}
	return bases
})

// Bases returns those of a kind, from the smallest.
func Bases(kind dense.Kind) []*Basis { return allBases()[kind] }

// Usual returns the basis that normally distributed data needs.
func Usual(kind dense.Kind) *Basis { return Bases(kind)[fewerModuli] }

// Largest returns the basis with the most moduli.
func Largest(kind dense.Kind) *Basis { return Bases(kind)[fewerModuli+moreModuli] }

func newBasis(kind dense.Kind, count int) *Basis {
	values := realModuli
	if kind.IsComplex() {
		values = complexModuli
	}
	product := big.NewInt(1)
	for _, value := range values[:count] {
		product.Mul(product, big.NewInt(value))
	}

	// The margin covers what rounding adds to a line's norm, and keeps the rebuilt
	// integer clear of ±product/2.
	const margin = 1 - 0x1p-10
	size, _ := product.Float64()
	basis := &Basis{Kind: kind, Product: limbsOf(product), Radius: margin * math.Sqrt(size/2)}
	for _, value := range values[:count] {
		m := Modulus{Value: value}
		if kind.IsComplex() {
			m.Root = rootOfMinusOne(value)
			m.Weight = weight(product, value, 2)
			m.ImaginaryWeight = weight(product, value, 2*m.Root)
		} else {
			m.Weight = weight(product, value, 1)
		}
		basis.Moduli = append(basis.Moduli, m)
	}
	return basis
}

// rootOfMinusOne returns the least, which is under half the modulus.
func rootOfMinusOne(modulus int64) int64 {
	root := int64(1)
	for (root*root+1)%modulus != 0 {
		root++
	}
	return root
}

// weight returns the number that is 1/divisor modulo one modulus, and 0 modulo the others.
func weight(product *big.Int, modulus, divisor int64) Limbs {
	others := new(big.Int).Div(product, big.NewInt(modulus))
	inverse := new(big.Int).Mul(others, big.NewInt(divisor))
	inverse.ModInverse(inverse, big.NewInt(modulus))
	return limbsOf(others.Mul(others, inverse))
}

func limbsOf(x *big.Int) (limbs Limbs) {
	mask := big.NewInt(1<<LimbBits - 1)
	for i := range limbs {
		digit := new(big.Int).Rsh(x, uint(i*LimbBits))
		limbs[i] = float64(digit.And(digit, mask).Int64())
	}
	return limbs
}
