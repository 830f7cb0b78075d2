// Fingerprint prints, for seeded cases, what was planned, which messages were
// sent, and the bits of the result. Two builds that print the same behave the same.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/test/cases"
	"github.com/gocosma/gocosma/layout"
	"github.com/gocosma/gocosma/strategy"
)

func main() {
	count := flag.Uint64("count", 2000, "the number of seeds")
	onDevice := flag.Bool("on_device", false, "keep some operands in GPU memory")
	flag.Parse()
	for seed := range *count {
		random := rand.New(rand.NewPCG(seed, 0))
		fmt.Println(seed, "strategy", planOnPaper(random))
		c, ranks := randomCase(seed, random)
		if *onDevice {
			c.A.OnDevice = random.IntN(2) == 0
			c.B.OnDevice = random.IntN(2) == 0
			c.C.OnDevice = random.IntN(2) == 0
		}
		fmt.Println(seed, "run", fingerprint(c, ranks))
	}
}

// planOnPaper plans a product for a machine of up to 32,768 ranks.
func planOnPaper(random *rand.Rand) string {
	upTo := func(bits int) int { return 1 + random.IntN(1<<random.IntN(bits+1)) }
	p := strategy.Problem{M: upTo(20), N: upTo(20), K: upTo(20), Ranks: upTo(15), SharedMemory: random.IntN(2) == 0}
	if random.IntN(3) == 0 {
		operands := 8 * (p.M*p.K + p.K*p.N + p.M*p.N) / p.Ranks
		p.Memory = int64(float64(operands) * (0.9 + random.Float64()))
	}
	if random.IntN(2) == 0 {
		perNode := upTo(7)
		for left := p.Ranks; left > 0; left -= perNode {
			p.Nodes = append(p.Nodes, min(left, perNode))
		}
	}
	s, err := strategy.New(p)
	if err != nil {
		return err.Error()
	}
	return describe(s)
}

func describe(s strategy.Strategy) string {
	return fmt.Sprintf("%d×%d×%d ranks=%d steps=%s words=%v network=%v bound=%v memory=%d idle=%q",
		s.M, s.N, s.K, s.Ranks, s.Steps(), s.Words, s.NetworkWords, s.LowerBound, s.Memory, s.IdleReason)
}

// randomCase returns a case of the stress campaign, or now and then a product
// that is large enough for the planner to choose its grid and its panels.
func randomCase(seed uint64, random *rand.Rand) (c cases.Case, ranks int) {
	ranks = 1 + random.IntN(12)
	if seed%10 == 1 {
		ranks = 1 + random.IntN(80)
	}
	c = cases.Random(seed, ranks)
	if seed%10 != 0 {
		return c, ranks
	}
	c.M = 1 + random.IntN(500)
	c.N = 1 + random.IntN(500)
	c.K = 1 + random.IntN(2500)
	c.Move = false
	c.Steps = ""
	if c.Memory > 0 {
		operands := (c.M*c.K + c.K*c.N + c.M*c.N) * c.Kind.Size() / ranks
		c.Memory = int64(float64(operands) * (1.1 + random.Float64()))
	}
	isNative := random.IntN(3) == 0
	operand := func(rows, cols int) cases.Operand {
		if isNative {
			return cases.Operand{}
		}
		op := dense.Op(random.IntN(2))
		rows, cols = dense.Orient(op, rows, cols)
		gridRows := 1 + random.IntN(min(ranks, 4))
		return cases.Operand{Op: op, Layout: layout.BlockCyclic{
			Rows: rows, Cols: cols, BlockRows: 32, BlockCols: 32, GridRows: gridRows, GridCols: ranks / gridRows,
		}}
	}
	c.A = operand(c.M, c.K)
	c.B = operand(c.K, c.N)
	c.C = operand(c.M, c.N)
	return c, ranks
}
