package ozaki

import (
	"errors"
	"math"

	"github.com/gocosma/gocosma/internal/dense"
)

// The reasons for which some lines are refused.
var (
	ErrNotFinite = errors.New("a line has a NaN or an Inf")
	ErrExtreme   = errors.New("a line is near overflow or underflow")
	ErrTooWide   = errors.New("the range of the lines is too wide")
)

// slack exceeds all relative rounding errors of the norms and of the guard itself.
const slack = 0x1p-30

// Shallowest returns the least depth of a part of a sum that may be emulated. It
// bounds the number of parts, each of which is added with one more rounding.
func Shallowest(wholeDepth int) int {
	return max(64, int(math.Ceil(2*math.Sqrt(float64(wholeDepth)))))
}

// A Guard decides how many moduli some lines need, so that every element of the whole
// product has an error of at most 2√k·u·(|A||B|)ᵢⱼ.
//
// For a row a and a column b, |a|·|b| is ‖a‖₂‖b‖₂ times the cosine of the angle between
// |a| and |b|, and the error of rounding is a small multiple of ‖a‖₂‖b‖₂. So all that
// the guard needs besides the norms is a lower bound on the cosines.
type Guard struct {
	kind       dense.Kind
	rows, cols lines
	depth      float64
	// allowance is the error that rounding the lines may cause, over |A||B|.
	allowance float64
}

// lines is the rows or the columns of a guard. The flatness of a line is the cosine of
// the angle between its magnitudes and (1, …, 1): 0.80 for normal data, and 1/√depth
// for a line with one element. Lines of zeros give exact zeros, and are left out.
type lines struct {
	norms                       []Norms
	leastFlatness, mostFlatness float64
}

// NewGuard returns the guard of some lines, which are a part of a sum of wholeDepth
// terms. Their depth is from [Shallowest] to [Deepest].
func NewGuard(kind dense.Kind, rows, cols []Norms, depth, wholeDepth int) (Guard, error) {
	g := Guard{kind: kind, depth: float64(depth), allowance: allowance(kind, depth, wholeDepth)}
	var rowsErr, colsErr error
	g.rows, rowsErr = g.inspect(rows)
	g.cols, colsErr = g.inspect(cols)
	if rowsErr == nil || colsErr == ErrNotFinite {
		return g, colsErr
	}
	return g, rowsErr
}

// allowance is what the bound leaves after the roundings of floating-point numbers: in
// rebuilding an element, and in adding it to the other parts of the sum.
func allowance(kind dense.Kind, depth, wholeDepth int) float64 {
	const rebuilding = 4
	unitRoundoff := 0x1p-53
	if kind.Real() == dense.Float32 {
		unitRoundoff = 0x1p-24
	}
	otherParts := float64((wholeDepth - depth) / Shallowest(wholeDepth))
	bound := 2 * math.Sqrt(float64(wholeDepth)) * unitRoundoff
	// A rounding is relative to a sum that may itself be too large by the bound.
	return bound - (rebuilding+otherParts)*unitRoundoff*(1+bound)
}

func (g *Guard) inspect(norms []Norms) (l lines, err error) {
	// Between these, no square and no scale overflows, and underflow is negligible.
	least, most := 0x1p-400, 0x1p400
	if g.kind.Real() == dense.Float32 {
		least, most = 0x1p-40, 0x1p60
	}
	l = lines{norms: norms, leastFlatness: 1}
	rootOfDepth := math.Sqrt(g.depth)
	for _, n := range norms {
		switch {
		case math.IsNaN(n.One):
			return l, ErrNotFinite
		case n.One == 0:
		case n.Two < least || n.Two > most:
			err = ErrExtreme
		default:
			flatness := n.One / (rootOfDepth * n.Two)
			l.leastFlatness = min(l.leastFlatness, flatness*(1-slack))
			l.mostFlatness = max(l.mostFlatness, flatness*(1+slack))
		}
	}
	return l, err
}

// CosineFromNorms returns a lower bound on the cosines, which may be negative. The angle
// between two lines is at most the sum of their angles with (1, …, 1).
func (g *Guard) CosineFromNorms() float64 {
	return math.Cos(math.Acos(g.rows.leastFlatness)+math.Acos(g.cols.leastFlatness)) - slack
}

// Basis returns the smallest that keeps the bound if no cosine is under the given one,
// or nil if none does.
func (g *Guard) Basis(cosine float64) *Basis {
	if !(cosine > 0) {
		return nil
	}
	for _, basis := range Bases(g.kind) {
		if g.roundingError(basis.Radius) <= g.allowance*cosine*(1-slack) {
			return basis
		}
	}
	return nil
}

// roundingError bounds |a′·b′ − a·b| / (‖a‖₂‖b‖₂), where a′ and b′ are the rounded
// lines. With ‖a′ − a‖∞ ≤ α and ‖b′ − b‖∞ ≤ β, the numerator is at most
//
//	‖a‖₁·β + α·‖b‖₁ + depth·α·β
func (g *Guard) roundingError(radius float64) float64 {
	half := 0.5
	if g.kind.IsComplex() {
		half = math.Sqrt2 / 2 // both parts are rounded
	}
	alpha := half / g.rows.leastScaledNorm(radius)
	beta := half / g.cols.leastScaledNorm(radius)
	return math.Sqrt(g.depth)*(g.rows.mostFlatness*beta+alpha*g.cols.mostFlatness) + g.depth*alpha*beta
}

func (l *lines) leastScaledNorm(radius float64) float64 {
	least := math.Inf(1)
	for _, n := range l.norms {
		scaled := n.Two * n.Scale(radius)
		if n.One != 0 && scaled < least {
			least = scaled
		}
	}
	return least
}
