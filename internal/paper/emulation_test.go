package paper

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestThePlannerKnowsOfEmulation(t *testing.T) {
	job := cube(65536, 8)
	job.Machine.HasGPUs = true
	job.Machine.RanksPerNode = 1
	job.Machine.Rates.Link = 100e9
	job.Product.OnDevice = true
	native := newPlan(t, job).Summary
	job.Emulates = true
	emulated := newPlan(t, job).Summary

	assert.InDelta(t, 1.6, native.Seconds/emulated.Seconds, 0.3)
	assert.Less(t, emulated.Steps.K, native.Steps.K)
	assert.GreaterOrEqual(t, 65536/emulated.Grid.K/emulated.Steps.K, 4096, "a panel is deep enough to be emulated")

	thin := job
	thin.Product.Size.K = 4096
	thin.Machine.Rates.Link = 5e9
	mayEmulate := newPlan(t, thin).Summary
	thin.Emulates = false
	assert.LessOrEqual(t, mayEmulate.Seconds, newPlan(t, thin).Summary.Seconds*1.001, "overlap matters more here")

	small := cube(4096, 8)
	small.Machine = job.Machine
	asItWas := newPlan(t, small).Summary
	small.Emulates = true
	assert.Equal(t, asItWas, newPlan(t, small).Summary)
}
