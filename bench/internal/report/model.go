package report

import (
	"cmp"
	"slices"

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
	Origin
}

func (p Point) product() job.Product { return job.Product{Shape: p.Shape, Ranks: p.Ranks} }

// model is the points of one table and one chart, by rising rank count.
type model struct {
	name   string
	points []Point
}

// models divides r's points by their shapes, and by the version that planned them.
func (r *Results) models() (all []model) {
	versions := groupBy(r.Model, func(p Point) string { return p.Version })
	for _, points := range versions {
		var products []job.Product
		for _, p := range points {
			products = append(products, p.product())
		}
		for _, l := range laddersOf(products, r.Scaling) {
			m := model{name: l.describe(r.Scaling)}
			if len(versions) > 1 {
				m.name += ", by gocosma " + cmp.Or(points[0].Version, "of unknown version")
			}
			m.points = filter(points, func(p Point) bool { return l.has(p.product()) })
			slices.SortStableFunc(m.points, func(a, b Point) int { return cmp.Compare(a.Ranks, b.Ranks) })
			all = append(all, m)
		}
	}
	return all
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
