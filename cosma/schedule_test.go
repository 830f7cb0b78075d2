package cosma_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/mem"
)

func TestAPrintedScheduleIsWhatRuns(t *testing.T) {
	const ranks = 4
	var sent [ranks]int64
	var fromRank0 [ranks]string
	eachRank(t, ranks, cpuWith(cosma.WithSharedMemory(false)), func(ctx *cosma.Context) {
		plan, a, b, c := native[float64](t, ctx, 7, 5, 9, cosma.WithSteps("pm2,pk2,sk2"))
		require.NoError(t, plan.Multiply(1, a, b, 0, c))
		sent[ctx.Rank()] = ctx.Last().BytesSent
		require.NoError(t, ctx.Trim())
		if ctx.Rank() > 0 {
			return
		}
		for rank := range ranks {
			var err error
			fromRank0[rank], err = plan.Schedule(rank)
			assert.NoError(t, err)
		}
		_, err := plan.Schedule(ranks)
		assert.EqualError(t, err, "there is no rank 4 among 4")
	})
	assert.NotEqual(t, sent[0], sent[3], "the sizes are uneven")
	for rank := range ranks {
		assert.Contains(t, fromRank0[rank], fmt.Sprintf("sends %s in", mem.Format(sent[rank])))
	}
	_, err := new(cosma.Plan[float64]).Schedule(0)
	assert.ErrorContains(t, err, "there is no plan")
}

func TestAScheduleSaysWhenItSwapsTheInputs(t *testing.T) {
	eachRank(t, 1, onCPU, func(ctx *cosma.Context) {
		_, a, b, c := native[float64](t, ctx, 3, 3, 3)
		schedule := func(result *cosma.Matrix[float64]) string {
			plan, err := cosma.PlanFor(ctx, a, b, result)
			require.NoError(t, err)
			text, err := plan.Schedule(0)
			require.NoError(t, err)
			return text
		}
		assert.Contains(t, schedule(c.T()), "the A below is the caller's B")
		assert.NotContains(t, schedule(c), "the caller's B")
	})
}
