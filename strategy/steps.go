package strategy

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/quote"
)

// Steps returns the strategy in COSMA's notation, such as "sm2,pn2,pk2". Each
// step is s (sequential) or p (parallel), a dimension, and a divisor. Only the
// product of the divisors of each kind and dimension matters, not their order.
func (s Strategy) Steps() string {
	var steps []string
	for i, n := range []int{s.Sequential.M, s.Sequential.N, s.Sequential.K, s.Grid.M, s.Grid.N, s.Grid.K} {
		if n > 1 {
			steps = append(steps, fmt.Sprintf("%c%c%d", "sp"[i/3], "mnk"[i%3], n))
		}
	}
	return strings.Join(steps, ",")
}

// steps is a parsed prefix.
type steps struct{ grid, sequential dense.MNK }

// maxSequential bounds the rounds that a prefix may ask for.
const maxSequential = 1 << 16

var stepPattern = regexp.MustCompile(`^[sp][mnk][0-9]+$`)

func parseSteps(text string) (steps, error) {
	s := steps{dense.Unsplit, dense.Unsplit}
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	for i, step := range strings.FieldsFunc(strings.ToLower(text), isSeparator) {
		if !stepPattern.MatchString(step) {
			return s, fmt.Errorf("item %d: %s is not a step: want s or p, then m, n or k, then a divisor, as in sm2,pn2,pk2", i+1, quote.Value(step))
		}
		split, most := &s.grid, maxRanks
		if step[0] == 's' {
			split, most = &s.sequential, maxSequential
		}
		n, err := strconv.Atoi(step[2:])
		if err != nil || n < 1 || n > most/split.Volume() {
			return s, fmt.Errorf("item %d is %s: divisors must be positive, and those of one kind may multiply to at most %d", i+1, quote.Value(step), most)
		}
		*[]*int{&split.M, &split.N, &split.K}[strings.IndexByte("mnk", step[1])] *= n
	}
	return s, nil
}

func (s steps) check(p Problem) error {
	if s.grid.Volume() > p.Ranks {
		return fmt.Errorf("the parallel steps need %d ranks, and there are %d", s.grid.Volume(), p.Ranks)
	}
	parts := s.grid.Times(s.sequential)
	for i, d := range [][2]int{{parts.M, p.M}, {parts.N, p.N}, {parts.K, p.K}} {
		if d[0] > d[1] && min(p.M, p.N, p.K) > 0 {
			return fmt.Errorf("cannot split %c=%d into %d parts", "mnk"[i], d[1], d[0])
		}
	}
	return nil
}
