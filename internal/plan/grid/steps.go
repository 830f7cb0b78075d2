package grid

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/quote"
)

// Notation writes a grid and its steps as COSMA does, such as "sm2,pn2,pk2": s
// (sequential) or p (parallel), a dimension, and a divisor. COSMA calls every such
// split a step, and so do our flags and messages. Within the library a step is
// always sequential.
func Notation(grid, steps dense.MNK) string {
	var items []string
	write := func(kind string, divisors dense.MNK) {
		for d := range dense.Dims {
			if divisors.Of(d) > 1 {
				items = append(items, fmt.Sprintf("%s%v%d", kind, d, divisors.Of(d)))
			}
		}
	}
	write("s", steps)
	write("p", grid)
	return strings.Join(items, ",")
}

// TransposeNotation returns the same steps for Cᵀ = Bᵀ·Aᵀ.
func TransposeNotation(text string) string {
	return strings.NewReplacer("m", "n", "n", "m").Replace(strings.ToLower(text))
}

// prefix is what a user has asked for. The search may only multiply it.
type prefix struct{ grid, steps dense.MNK }

// maxSequential bounds the rounds that a prefix may ask for.
const maxSequential = 1 << 16

var (
	itemPattern = regexp.MustCompile(`^([sp])([mnk])([0-9]+)$`)
	dimsByName  = map[string]dense.Dim{"m": dense.DimM, "n": dense.DimN, "k": dense.DimK}
)

func parseSteps(text string) (prefix, error) {
	given := prefix{grid: dense.Unsplit, steps: dense.Unsplit}
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	for i, item := range strings.FieldsFunc(strings.ToLower(text), isSeparator) {
		match := itemPattern.FindStringSubmatch(item)
		if match == nil {
			return given, fmt.Errorf("item %d: %s is not a step: want s or p, then m, n or k, then a divisor, as in sm2,pn2,pk2", i+1, quote.Value(item))
		}
		kind, name, digits := match[1], match[2], match[3]
		divisors := &given.grid
		most := maxRanks
		if kind == "s" {
			divisors = &given.steps
			most = maxSequential
		}
		divisor, err := strconv.Atoi(digits)
		if err != nil || divisor < 1 || divisor > most/divisors.Volume() {
			return given, fmt.Errorf("item %d is %s: divisors must be positive, and those of one kind may multiply to at most %d", i+1, quote.Value(item), most)
		}
		d := dimsByName[name]
		*divisors = divisors.With(d, divisors.Of(d)*divisor)
	}
	return given, nil
}

func (given prefix) check(p Problem) error {
	if given.grid.Volume() > p.Ranks {
		return fmt.Errorf("the parallel steps need %d ranks, and there are %d", given.grid.Volume(), p.Ranks)
	}
	parts := given.grid.Times(given.steps)
	for d := range dense.Dims {
		if parts.Of(d) > p.Size.Of(d) && !p.Size.IsEmpty() {
			return fmt.Errorf("cannot split %v=%d into %d parts", d, p.Size.Of(d), parts.Of(d))
		}
	}
	return nil
}
