package report

import (
	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/strategy"
)

// Point compares the words that a rank receives under several algorithms, with
// one rank on each node and no memory cap. It is computed, not measured.
type Point struct {
	job.Shape
	Base       job.Shape `json:"base"` // from which weak scaling grew Shape
	Ranks      int       `json:"ranks"`
	RanksUsed  int       `json:"ranks_used"`
	Steps      string    `json:"steps"`
	Words      float64   `json:"words_per_rank"`
	LowerBound float64   `json:"lower_bound"`
	SUMMA      float64   `json:"summa_words"`
	Layered    float64   `json:"two_and_a_half_d_words"`
}

// Model plans a product.
func Model(product job.Product) (Point, error) {
	shape, ranks := product.Shape, product.Ranks
	s, err := strategy.New(strategy.Problem{M: shape.M, N: shape.N, K: shape.K, Ranks: ranks})
	if err != nil {
		return Point{}, err
	}
	p := Point{Shape: shape, Base: product.Base, Ranks: ranks, RanksUsed: s.RanksUsed(), Steps: s.Steps(), Words: s.Words, LowerBound: s.LowerBound}
	p.SUMMA = layeredWords(shape, ranks, 1)
	p.Layered = p.SUMMA
	for layers := 2; layers*layers*layers <= ranks; layers++ {
		if ranks%layers == 0 {
			p.Layered = min(p.Layered, layeredWords(shape, ranks, layers))
		}
	}
	return p, nil
}

// layeredWords is the cost of layers that each take a part of k, and run SUMMA
// on their squarest grid.
func layeredWords(s job.Shape, ranks, layers int) float64 {
	short, long, k := float64(min(s.M, s.N)), float64(max(s.M, s.N)), float64(s.K)
	few, many := job.Product{Ranks: ranks / layers}.Grid()
	return (long*k*float64(few-1) + short*k*float64(many-1) + short*long*float64(layers-1)) / float64(ranks)
}
