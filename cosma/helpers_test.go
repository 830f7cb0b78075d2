package cosma_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/test/cases"
	"github.com/gocosma/gocosma/internal/wire"
	"github.com/gocosma/gocosma/layout"
)

// eachRank runs f on goroutine ranks, each with a context that must close cleanly.
func eachRank(t *testing.T, ranks int, options []cosma.Option, f func(*cosma.Context)) {
	t.Helper()
	require.NoError(t, comm.Run(ranks, func(world comm.Comm) error {
		ctx, err := cosma.New(world, options...)
		if err != nil {
			return err
		}
		f(ctx)
		return ctx.Close()
	}))
}

func cpuWith(options ...cosma.Option) []cosma.Option { return append(options, onCPU...) }

// native returns a plan and its matrices.
func native[T layout.Scalar](t *testing.T, ctx *cosma.Context, m, n, k int, options ...cosma.PlanOption) (plan *cosma.Plan[T], a, b, c *cosma.Matrix[T]) {
	t.Helper()
	plan, err := cosma.NewPlan[T](ctx, m, n, k, options...)
	require.NoError(t, err)
	a, b, c, err = plan.NewMatrices()
	require.NoError(t, err)
	return plan, a, b, c
}

func assertUsable(t *testing.T, ctx *cosma.Context) {
	t.Helper()
	assert.NoError(t, cases.Case{Kind: dense.Float64, M: 9, N: 8, K: 7, Alpha: 1}.RunOn(ctx))
}

// spy counts the matrix data that a rank gives its transport.
type spy struct {
	deviceAware bool
	sent        int64
}

func (s *spy) tap(link wire.Link) wire.Link { return spiedLink{link, s} }

type spiedLink struct {
	wire.Link
	spy *spy
}

func (l spiedLink) Send(peer, tag int, b wire.Buffer) (wire.Request, error) {
	if b.Kind != dense.Byte {
		l.spy.sent += int64(b.Bytes())
	}
	return l.Link.Send(peer, tag, b)
}

func (l spiedLink) Info() wire.Info {
	info := l.Link.Info()
	info.DeviceAware = l.spy.deviceAware
	return info
}
