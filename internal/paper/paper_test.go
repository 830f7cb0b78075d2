package paper

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/plan"
)

func cube(side, ranks int) Job {
	return Job{
		Product: plan.Product{Size: dense.MNK{M: side, N: side, K: side}, Kind: dense.Float64},
		Machine: machine.Paper{Ranks: ranks},
		Overlap: true,
	}
}

func cyclic(processGrid Shape, side int) *Cyclic {
	block := Shape{Rows: side, Cols: side}
	return &Cyclic{ProcessGrid: processGrid, Blocks: [dist.Names]Shape{block, block, block}}
}

func newPlan(t *testing.T, job Job) *Plan {
	p, err := New(job, Quick)
	require.NoError(t, err)
	return p
}

// planOn plans a job on real ranks. Of the ops, it knows a transpose of A.
func planOn(ctx *cosma.Context, job Job) (*cosma.Plan[float64], error) {
	size := job.Product.Size
	if job.Cyclic == nil {
		return cosma.NewPlan[float64](ctx, size.M, size.N, size.K)
	}
	var matrices [dist.Names]*cosma.Matrix[float64]
	for name := range dist.Names {
		stored, op := job.layoutOf(name)
		m, err := cosma.NewMatrix[float64](ctx, stored)
		if err != nil {
			return nil, err
		}
		if op.Transposes() {
			m = m.T()
		}
		matrices[name] = m
	}
	return cosma.PlanFor(ctx, matrices[dist.A], matrices[dist.B], matrices[dist.C])
}

// assertAsOnRealRanks compares a job's report and schedules with those of goroutine ranks.
func assertAsOnRealRanks(t *testing.T, job Job) {
	var report cosma.Report
	schedules := make([]string, job.Machine.Ranks)
	require.NoError(t, comm.Run(job.Machine.Ranks, func(world comm.Comm) error {
		ctx, err := cosma.New(world,
			cosma.WithBackend(cosma.Gonum), cosma.WithMemory(job.Memory), cosma.WithSharedMemory(job.Machine.Sharing),
			cosma.WithFlopRate(job.Machine.Rates.Flops), cosma.WithLinkRate(job.Machine.Rates.Link),
			cosma.WithNode(fmt.Sprint(world.Rank()/job.Machine.RanksPerNode)))
		if err != nil {
			return err
		}
		defer ctx.Close()
		planned, err := planOn(ctx, job)
		if err != nil {
			return err
		}
		if world.Rank() == 0 {
			report = planned.Report()
		}
		schedules[world.Rank()], err = planned.Schedule(world.Rank())
		return err
	}))
	p := newPlan(t, job)
	assert.Equal(t, report.Strategy, p.Strategy(p.Survey()))
	for rank, want := range schedules {
		assert.Equal(t, want, p.Schedule(rank).String())
	}
}

func TestAPlanOnPaperIsThatOfRealRanks(t *testing.T) {
	transposed := cyclic(Shape{Rows: 2, Cols: 3}, 16)
	transposed.OpA = dense.Trans
	for name, layouts := range map[string]*Cyclic{"native": nil, "cyclic": cyclic(Shape{Rows: 3, Cols: 2}, 32), "transposed": transposed} {
		for _, sharing := range []bool{false, true} {
			for _, memory := range []int64{0, 900 << 10} {
				t.Run(fmt.Sprint(name, " sharing=", sharing, " memory=", memory), func(t *testing.T) {
					assertAsOnRealRanks(t, Job{
						Product: plan.Product{Size: dense.MNK{M: 300, N: 400, K: 500}, Kind: dense.Float64},
						Cyclic:  layouts,
						Machine: machine.Paper{Ranks: 7, RanksPerNode: 3, Sharing: sharing, Rates: machine.Rates{Flops: 1e10, Link: 1e10}},
						Memory:  memory,
						Overlap: true,
					})
				})
			}
		}
	}
}

func TestASurveyOfAKnownPlan(t *testing.T) {
	job := cube(64, 8)
	job.Product.Prefix = "pm2,pn2,pk2"
	survey := newPlan(t, job).Survey()
	assert.Equal(t, 8, survey.Ranks)
	assert.GreaterOrEqual(t, survey.Messages, 3)
	assert.Equal(t, float64(3*64*64*8), survey.NetworkBytes, "each matrix crosses once")
	assert.Greater(t, survey.Memory, int64(3*64*64))
	assert.True(t, 0 < survey.SmallestSide && survey.SmallestSide <= 32)

	job.Machine.RanksPerNode = 8
	assert.Zero(t, newPlan(t, job).Survey().NetworkBytes)

	job.Machine.HasGPUs = true
	job.Product.OnDevice = true
	assert.Zero(t, newPlan(t, job).Survey().Memory)
}

func TestASampleStandsForAllRanks(t *testing.T) {
	job := cube(1<<15, 5003)
	job.Product.Prefix = "pm16,pn16,pk16"
	survey := newPlan(t, job).Survey()
	assert.Less(t, survey.Ranks, 5003)
	assert.InEpsilon(t, 3*15*8<<30, survey.NetworkBytes, 0.01, "each matrix crosses 15 times, and 907 ranks are idle")

	picked := sample(4096, 64)
	assert.Subset(t, picked, []int{0, 4095})
	columns := map[int]bool{}
	for _, rank := range picked {
		columns[rank%64] = true
	}
	assert.Greater(t, len(columns), 32)
	assert.Equal(t, []int{0, 1, 2}, sample(3, 3))
}

func TestAnEmptyProductSendsNothing(t *testing.T) {
	for _, layouts := range []*Cyclic{nil, cyclic(Shape{Rows: 2, Cols: 2}, 4)} {
		for _, size := range []dense.MNK{{N: 9, K: 9}, {M: 9, N: 9}, {}} {
			job := cube(0, 4)
			job.Product.Size = size
			job.Cyclic = layouts
			survey := newPlan(t, job).Survey()
			assert.Equal(t, Survey{Ranks: 4, Memory: survey.Memory}, survey)
		}
	}
}

func TestWhatIsRefused(t *testing.T) {
	_, err := New(cube(1e6, 1e6), Quick)
	assert.ErrorIs(t, err, ErrTooLarge)

	manyRounds := cube(1<<24, 4096)
	manyRounds.Product.Prefix = "sm256,sn256"
	_, err = New(manyRounds, Patient)
	assert.ErrorIs(t, err, ErrTooLarge)

	capped := cube(1024, 4)
	capped.Cyclic = cyclic(Shape{Rows: 2, Cols: 2}, 64)
	capped.Memory = 1 << 20
	_, err = New(capped, Quick)
	assert.ErrorIs(t, err, mem.ErrExhausted)

	dir := t.TempDir() + "/trace"
	_, err = newPlan(t, cube(64, 20000)).WriteTrace(t.Context(), dir)
	assert.ErrorIs(t, err, ErrTooLarge)
	assert.NoDirExists(t, dir)
}

func TestTheClosedFormAgreesWithTheSchedules(t *testing.T) {
	job := cube(1<<14, 64)
	job.Machine.RanksPerNode = 8
	job.Machine.Sharing = true
	closed, err := job.ClosedForm()
	require.NoError(t, err)
	p := newPlan(t, job)
	read := p.Strategy(p.Survey())
	assert.Equal(t, read.Grid, closed.Grid)
	assert.InEpsilon(t, read.NetworkWords, closed.NetworkWords, 0.01)
}

func TestTooManyPartsOrStepsOfSmallBlocksAreGivenUp(t *testing.T) {
	for _, side := range []int{96, 32} { // too many parts, and too many steps
		job := cube(1000, side*side)
		job.Product.Size.K = 1e9
		job.Cyclic = cyclic(Shape{Rows: side, Cols: side}, 128)
		job.Cyclic.Blocks[dist.B] = Shape{Rows: 32, Cols: 32}
		_, err := New(job, Quick)
		assert.ErrorIs(t, err, ErrTooLarge, side)
	}
}

func TestTheClosedFormKnowsTheWholeMachine(t *testing.T) {
	for name, change := range map[string]func(*Job){
		"GPUs":       func(j *Job) { j.Machine.HasGPUs = true },
		"no overlap": func(j *Job) { j.Overlap = false },
		"gonum":      func(j *Job) { j.Machine.OnGonum = true },
		"complex":    func(j *Job) { j.Product.Kind = dense.Complex64 },
		"on device": func(j *Job) {
			j.Machine.HasGPUs = true
			j.Product.OnDevice = true
		},
	} {
		job := cube(1<<14, 64)
		job.Machine.RanksPerNode = 4
		job.Machine.Sharing = true
		change(&job)
		closed, err := job.ClosedForm()
		require.NoError(t, err, name)
		planned := newPlan(t, job).Summary
		assert.EqualValues(t, planned.Grid, closed.Grid, name)
		assert.InEpsilon(t, planned.Seconds, closed.Seconds, 1e-9, name)
	}
}
