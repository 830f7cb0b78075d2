//go:build linux && !race

package footprint

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// allowance is what a rank may take beyond the limit: the uncounted part of its
// schedules, the runtime's own pages, and garbage.
const allowance = 5 * mib

func assertRan(t *testing.T, o outcome) {
	t.Helper()
	assert.Equal(t, [ranks]string{}, o.Refusals)
}

func assertRefused(t *testing.T, o outcome, cause string) {
	t.Helper()
	assert.Regexp(t, cause+".*use larger blocks.*raise the limit.*COSMA_CPU_MAX_MEMORY", o.Refusals[0])
	for _, refusal := range o.Refusals {
		assert.Equal(t, o.Refusals[0], refusal)
	}
}

func TestCallsOnManyBlocksRunWithinTheLimit(t *testing.T) {
	for _, asked := range []trial{
		{Workload: "small blocks", Limit: 11 * mib, Sharing: true},
		{Workload: "small blocks", Limit: 11 * mib},
		{Workload: "rows to columns", Limit: 22 * mib},
		{Workload: "unaligned cycles", Limit: 32 * mib, Sharing: true},
		{Workload: "unaligned cycles", Limit: 17 * mib},
	} {
		t.Run(asked.Workload, func(t *testing.T) {
			o := measure(t, asked)
			assertRan(t, o)
			assert.LessOrEqual(t, o.Reported, asked.Limit)
			assert.LessOrEqual(t, o.Peak, asked.Limit+allowance)
		})
	}
}

func TestTheMeasureSeesACallThatIgnoresTheLimit(t *testing.T) {
	o := measure(t, trial{Workload: "small blocks"})
	assert.Greater(t, o.Peak, int64(11*mib+allowance))
	assert.LessOrEqual(t, o.Peak, o.Reported+allowance)
}

func TestARedistributionWithNoLimitKeepsLessThanItsMatrix(t *testing.T) {
	const ofOneMatrix = 8 * 2000 * 2000 / ranks
	o := measure(t, trial{Workload: "rows to columns"})
	assertRan(t, o)
	assert.Less(t, o.Kept, int64(ofOneMatrix*2/3))
}

// No element is touched, so the peak is that of planning alone.
func TestPlanningALargeProductTakesLittle(t *testing.T) {
	for _, limit := range []int64{0, 900 * mib} {
		o := measure(t, trial{Workload: "large product", Limit: limit})
		assertRan(t, o)
		assert.Less(t, o.Peak, int64(16*mib))
		assert.Less(t, o.Kept, int64(4*mib))
		if limit > 0 {
			assert.LessOrEqual(t, o.Reported, limit)
		}
	}
}

func TestCachedSchedulesCountAgainstTheLimit(t *testing.T) {
	const limit = 16 * mib
	free := measure(t, trial{Workload: "many shapes"})
	assert.Less(t, free.Kept, int64(12*mib))

	capped := measure(t, trial{Workload: "many shapes", Limit: limit})
	assertRan(t, capped)
	assert.LessOrEqual(t, capped.Reported+capped.Kept, int64(limit+mib))
	assert.Greater(t, capped.Reported+free.Kept, int64(limit+mib), "all shapes would not fit")
}

func TestAScheduleThatCannotFitIsRefusedBeforeItIsMade(t *testing.T) {
	o := measure(t, trial{Workload: "small blocks", Limit: 9_700 << 10})
	assertRefused(t, o, "schedule of [0-9,]+ rounds alone needs more")
	assert.Less(t, o.Peak, int64(allowance))
}

func TestPlanningThatCannotFitIsRefusedBeforeItStarts(t *testing.T) {
	o := measure(t, trial{Workload: "single entries", Limit: 2 * mib})
	assertRefused(t, o, "so many small blocks that planning needs")
	assert.Less(t, o.Peak, int64(allowance))
}
