package strategy_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/strategy"
)

func plan(t testing.TB, p strategy.Problem) strategy.Strategy {
	t.Helper()
	s, err := strategy.New(p)
	require.NoError(t, err)
	return s
}

func words(m, n, k, pm, pn, pk int) float64 {
	M, N, K := float64(m), float64(n), float64(k)
	return (M*K*float64(pn-1) + K*N*float64(pm-1) + M*N*float64(pk-1)) / float64(pm*pn*pk)
}

func TestRecordedCases(t *testing.T) {
	f, err := os.Open("testdata/planner.tsv")
	require.NoError(t, err)
	defer f.Close()
	reader := csv.NewReader(f)
	reader.Comma = '\t'
	rows, err := reader.ReadAll()
	require.NoError(t, err)
	for _, row := range rows[1:] {
		number := func(i int) int {
			n, err := strconv.Atoi(row[i])
			require.NoError(t, err)
			return n
		}
		s := plan(t, strategy.Problem{M: number(0), N: number(1), K: number(2), Ranks: number(3)})
		assert.InDelta(t, number(8), s.LowerBound, 1, row)
		assert.LessOrEqual(t, s.Words, 1.02*float64(number(7)), "%v got %v", row, s.Grid)
		assert.GreaterOrEqual(t, 10*s.RanksUsed(), 9*s.Ranks, "%v got %v", row, s.Grid)
		assert.Equal(t, s.RanksUsed() < s.Ranks, s.IdleReason != "", row)
	}
}

func TestNoGridWithAsManyRanksMovesFewerWords(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	size := func() int { return 16384<<random.IntN(8) + random.IntN(2)*random.IntN(9999) }
	for range 300 {
		p := strategy.Problem{M: size(), N: size(), K: size(), Ranks: 1 + random.IntN(1<<random.IntN(13))}
		s := plan(t, p)
		require.GreaterOrEqual(t, 10*s.RanksUsed(), 9*p.Ranks, p)
		require.InDelta(t, words(p.M, p.N, p.K, s.Grid.M, s.Grid.N, s.Grid.K), s.Words, 1e-9*s.Words)
		fewest := s.Words
		for pm := 1; pm <= p.Ranks; pm++ {
			for pn := 1; pm*pn <= p.Ranks; pn++ {
				for pk := p.Ranks / (pm * pn); pm*pn*pk >= s.RanksUsed(); pk-- {
					fewest = min(fewest, words(p.M, p.N, p.K, pm, pn, pk))
				}
			}
		}
		require.GreaterOrEqual(t, fewest, s.Words*(1-1e-9), p)
	}
}

func TestStepsAreReadCompletedAndPrinted(t *testing.T) {
	p := strategy.Problem{M: 34816, N: 34816, K: 13893632, Ranks: 1024, Steps: "sk2,sm2,pk512,pm2"}
	s := plan(t, p)
	assert.Equal(t, "sm2,sk2,pm2,pk512", s.Steps())
	assert.Greater(t, s.Memory, int64(1<<32))

	p = strategy.Problem{M: 4000, N: 4000, K: 4000, Ranks: 16, Steps: " SM2, pk2 ,pk2,"}
	s = plan(t, p)
	assert.Equal(t, 16, s.RanksUsed())
	assert.Equal(t, [2]int{2, 0}, [2]int{s.Sequential.M, s.Grid.K % 4})
	p.Steps = s.Steps()
	assert.Equal(t, s, plan(t, p))
}

func TestAFaultInALongListIsOneLine(t *testing.T) {
	many := strings.Repeat("sm1,", 10_000)
	for want, p := range map[string]strategy.Problem{
		`item 10001: "px2" is not a step`: {Ranks: 2, Steps: many + "px2"},
		`item 10001 is "pm0"`:             {Ranks: 2, Steps: many + "pm0"},
		`item 1: "xxx`:                    {Ranks: 2, Steps: strings.Repeat("x", 10_000)},
		`item 1 is "pm999`:                {Ranks: 2, Steps: "pm" + strings.Repeat("9", 10_000)},
		"need 4 ranks":                    {Ranks: 2, Steps: many + "pm4"},
		"Nodes[2] is 0":                   {Ranks: 2, Nodes: []int{1, 1, 0}},
	} {
		_, err := strategy.New(p)
		require.Error(t, err, want)
		require.Less(t, len(err.Error()), 300, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestBadProblemsAreNamed(t *testing.T) {
	for want, p := range map[string]strategy.Problem{
		"negative":              {M: -1, Ranks: 1},
		"past the limit":        {M: 1 << 40, N: 1 << 40, K: 1, Ranks: 1},
		"0 ranks":               {},
		`"px2" is not a step`:   {Ranks: 2, Steps: "px2"},
		"must be positive":      {Ranks: 2, Steps: "pm0"},
		"need 4 ranks":          {M: 9, N: 9, K: 9, Ranks: 2, Steps: "pm2,pn2"},
		"split m=3 into 4":      {M: 3, N: 9, K: 9, Ranks: 2, Steps: "pm2,sm2"},
		"3 in all":              {Ranks: 3, Nodes: []int{1, 1}},
		"limit is 1.0 MiB: 23 ": {M: 1024, N: 1024, K: 1024, Ranks: 1, Memory: 1 << 20},
	} {
		_, err := strategy.New(p)
		assert.ErrorContains(t, err, want)
	}
}

func TestACapAddsStepsAndTheirWords(t *testing.T) {
	p := strategy.Problem{M: 36044, N: 36044, K: 36044, Ranks: 144}
	free := plan(t, p)
	p.Memory = 3 * 8 * 36044 * 36044 / 144 * 105 / 100
	capped := plan(t, p)
	assert.Greater(t, free.Memory, p.Memory)
	assert.LessOrEqual(t, capped.Memory, p.Memory)
	assert.Greater(t, capped.Words, free.Words)
}

func TestNodesGetCompactBoxes(t *testing.T) {
	const n = 16384
	s := plan(t, strategy.Problem{M: n, N: n, K: n, Ranks: 128, Nodes: slices.Repeat([]int{16}, 8), SharedMemory: true})
	assert.InEpsilon(t, words(n, n, n, 2, 2, 2)/16, s.NetworkWords, 1e-9)

	// Two nodes cannot exchange less than one matrix between them.
	s = plan(t, strategy.Problem{M: n, N: n, K: n, Ranks: 8, Nodes: []int{2, 6}, SharedMemory: true})
	assert.LessOrEqual(t, s.NetworkWords*8, 1.01*n*n)

	s = plan(t, strategy.Problem{M: n, N: n, K: n, Ranks: 16, Nodes: []int{16}, SharedMemory: true})
	assert.Zero(t, s.NetworkWords)
	assert.Equal(t, int64(3*8*n*n/16), s.Memory, "operands are read in place")
}

func TestLosingARankCostsFewNetworkWords(t *testing.T) {
	sizes := []strategy.Split{{M: 16384, N: 16384, K: 16384}, {M: 262144, N: 262144, K: 262144}, {M: 17408, N: 17408, K: 3735552}, {M: 262144, N: 262144, K: 4096}}
	for _, size := range sizes {
		for _, nodes := range [][]int{slices.Repeat([]int{128}, 32), slices.Repeat([]int{36}, 27), slices.Repeat([]int{16}, 8)} {
			networkWords := func(ranks int) float64 {
				s := plan(t, strategy.Problem{M: size.M, N: size.N, K: size.K, Ranks: ranks, Nodes: nodes, SharedMemory: true})
				assert.Greater(t, s.RanksUsed(), ranks*9/10)
				return s.NetworkWords * float64(s.RanksUsed())
			}
			ranks := len(nodes) * nodes[0]
			whole := networkWords(ranks)
			nodes[len(nodes)/2]--
			assert.LessOrEqual(t, networkWords(ranks-1), 1.1*whole, "%v on %d ranks", size, ranks)
		}
	}
}

func TestRatesChooseHowDataMoves(t *testing.T) {
	longK := strategy.Problem{M: 17408, N: 17408, K: 3735552, Ranks: 64, LinkRate: 25e9}
	assert.Empty(t, plan(t, longK).Movement, "beside a core's arithmetic, the sum of C is nothing")
	longK.FlopRate = 55e12
	assert.Contains(t, plan(t, longK).Movement, "strips")

	small := strategy.Problem{M: 2048, N: 2048, K: 2048, Ranks: 8}
	assert.Equal(t, 8, plan(t, small).RanksUsed())
	small.LinkRate = 1e6
	assert.Equal(t, 1, plan(t, small).RanksUsed(), "no rank repays its words")
}

func TestSmallAndEmptyProducts(t *testing.T) {
	s := plan(t, strategy.Problem{M: 4, N: 4, K: 4, Ranks: 64})
	assert.Equal(t, 1, s.RanksUsed())
	assert.Contains(t, s.IdleReason, "too small")
	s = plan(t, strategy.Problem{M: 7, N: 11, K: 0, Ranks: 64})
	assert.Zero(t, s.Words)
	assert.Contains(t, s.IdleReason, "empty")
}

func BenchmarkMillionRanks(b *testing.B) {
	for name, p := range map[string]strategy.Problem{
		"large":  {M: 1 << 22, N: 1 << 22, K: 1 << 22},
		"16384":  {M: 16384, N: 16384, K: 16384},
		"small":  {M: 746, N: 746, K: 746},
		"thin":   {M: 10, N: 10, K: 1 << 30},
		"capped": {M: 1 << 22, N: 1 << 22, K: 1 << 22, Memory: 440 << 20},
		"unfit":  {M: 1 << 22, N: 1 << 22, K: 1 << 22, Memory: 1 << 20},
	} {
		p.Ranks = 1_000_003
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = strategy.New(p)
			}
		})
	}
}

func FuzzSteps(f *testing.F) {
	f.Add("sm2,pn2,pk2")
	f.Add("PM4 sk99999999999999999999")
	f.Fuzz(func(t *testing.T, steps string) {
		p := strategy.Problem{M: 999, N: 999, K: 999, Ranks: 12, Steps: steps}
		if s, err := strategy.New(p); err == nil {
			assert.LessOrEqual(t, s.RanksUsed(), p.Ranks)
			p.Steps = s.Steps()
			assert.Equal(t, s.Grid, plan(t, p).Grid, "the steps that it prints give the same grid")
		}
	})
}

func ExampleNew() {
	s, _ := strategy.New(strategy.Problem{M: 16384, N: 16384, K: 16384, Ranks: 9217})
	fmt.Printf("%s on %d ranks moves %.3f times the bound\n", s.Steps(), s.RanksUsed(), s.Words/s.LowerBound)
	// Output: pm20,pn23,pk20 on 9200 ranks moves 1.004 times the bound
}

func TestTheStatedNeedIsTheLeastThatFits(t *testing.T) {
	for _, p := range []strategy.Problem{{M: 746, N: 746, K: 746, Ranks: 751}, {M: 16384, N: 16384, K: 16384, Ranks: 997}} {
		p.Memory = 1
		_, err := strategy.New(p)
		require.ErrorIs(t, err, strategy.ErrMemory)
		need, err := humanize.ParseBytes(regexp.MustCompile(`needs (.*) per rank`).FindStringSubmatch(err.Error())[1])
		require.NoError(t, err)
		p.Memory = int64(need) * 21 / 20
		plan(t, p)
		p.Memory = int64(need) * 19 / 20
		_, err = strategy.New(p)
		assert.ErrorIs(t, err, strategy.ErrMemory)
	}
}
