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
	p := Point{
		Shape:      shape,
		Base:       product.Base,
		Ranks:      ranks,
		RanksUsed:  s.RanksUsed(),
		Steps:      s.Steps(),
		Words:      s.Words,
		LowerBound: s.LowerBound,
		SUMMA:      layeredWords(shape, ranks, 1),
	}
	// The 2.5D algorithm gets its best number of layers, up to the cube root of the ranks.
	p.Layered = p.SUMMA
	for layers := 2; layers*layers*layers <= ranks; layers++ {
		if ranks%layers == 0 {
			p.Layered = min(p.Layered, layeredWords(shape, ranks, layers))
		}
	}
	return p, nil
}

// layeredWords returns the words that a rank receives if the ranks form layers,
// each of which takes a part of k and runs SUMMA on its squarest grid.
func layeredWords(s job.Shape, ranks, layers int) float64 {
	short := float64(min(s.M, s.N))
	long := float64(max(s.M, s.N))
	k := float64(s.K)
	few, many := job.Product{Ranks: ranks / layers}.Grid()
	// The larger of A and B is copied along the shorter side of the grid.
	larger := long * k * float64(few-1)
	smaller := short * k * float64(many-1)
	partialSums := short * long * float64(layers-1)
	return (larger + smaller + partialSums) / float64(ranks)
}
