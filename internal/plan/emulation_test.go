package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan"
	"github.com/gocosma/gocosma/internal/plan/cost"
)

func TestABusThatIsNotYetTimedDoesNotRuleOutEmulation(t *testing.T) {
	m := machine.OnPaper(machine.Paper{Ranks: 1, HasGPUs: true})
	surveyed := m.GPUOf(0)
	surveyed.Bus = 27e9
	size := dense.MNK{M: 16384, N: 16384, K: 16384}
	assert.Greater(t, plan.Emulation(size, dense.Float64, surveyed, 1, cost.GPUFromHost).Speedup, 1.3)
}
