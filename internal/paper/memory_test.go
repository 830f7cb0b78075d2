package paper

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/plan"
)

func TestALongScheduleCountsAsMemory(t *testing.T) {
	const operands = 3 * 8 * 256 * 256 / 4
	job := Job{
		Product: plan.Product{Size: dense.MNK{M: 256, N: 256, K: 256}, Kind: dense.Float64, Prefix: "pm2,pn2,sm16,sn16,sk16"},
		Machine: machine.Paper{Ranks: 4, RanksPerNode: 1, Rates: machine.Rates{Flops: 1e10, Link: 1e10}},
		Overlap: true,
	}
	need := newPlan(t, job).Survey().Memory
	assert.Greater(t, need, int64(2*operands), "though the buffers are tiny")

	job.Memory = need
	least := newPlan(t, job).Survey().Memory
	assert.InEpsilon(t, need, least, 0.01, "only a head start is given up")
	job.Memory = least - 1
	_, err := New(job, Quick)
	assert.ErrorIs(t, err, mem.ErrExhausted)
	assert.ErrorContains(t, err, "1 B is missing (COSMA_CPU_MAX_MEMORY); its schedule takes")
}
