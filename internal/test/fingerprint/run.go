package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/test/cases"
	"github.com/gocosma/gocosma/internal/wire"
	"github.com/gocosma/gocosma/layout"
)

// fingerprint runs a case, and returns one line about it.
func fingerprint(c cases.Case, ranks int) string {
	outcomes := make([]string, ranks)
	traces := make([][]string, ranks)
	err := comm.Run(ranks, func(world comm.Comm) error {
		rank := world.Rank()
		traced := wire.Tap(world, func(link wire.Link) wire.Link { return tracer{Link: link, trace: &traces[rank]} })
		options := []cosma.Option{cosma.WithSharedMemory(!c.NoSharing), cosma.WithOverlap(!c.NoOverlap), cosma.WithMemory(c.Memory)}
		if c.Nodes != nil {
			options = append(options, cosma.WithNode(fmt.Sprint(c.Nodes[rank])))
		}
		ctx, err := cosma.New(traced, options...)
		if err != nil {
			return err
		}
		outcomes[rank], err = runners[c.Kind](ctx, c)
		if err != nil {
			outcomes[rank] += " error=" + err.Error()
		}
		return ctx.Close()
	})
	if err != nil {
		return "error=" + err.Error()
	}
	messages := sha256.New()
	for _, trace := range traces {
		if c.A.OnDevice || c.B.OnDevice || c.C.OnDevice {
			slices.Sort(trace) // the transports between GPUs post as data becomes ready
		}
		fmt.Fprintln(messages, trace)
	}
	return fmt.Sprintf("%s messages=%.8x", outcomes[0], messages.Sum(nil))
}

// tracer records, in order, the messages of a rank's schedules.
type tracer struct {
	wire.Link
	trace *[]string
}

func (t tracer) record(verb string, peer, tag int, b wire.Buffer) {
	if tag >= wire.FirstTag {
		*t.trace = append(*t.trace, fmt.Sprint(verb, " ", peer, tag, b.Bytes()))
	}
}

func (t tracer) Send(peer, tag int, b wire.Buffer) (wire.Request, error) {
	t.record("send", peer, tag, b)
	return t.Link.Send(peer, tag, b)
}

func (t tracer) Recv(peer, tag int, b wire.Buffer) (wire.Request, error) {
	t.record("receive", peer, tag, b)
	return t.Link.Recv(peer, tag, b)
}

var runners = map[dense.Kind]func(*cosma.Context, cases.Case) (string, error){
	dense.Float32:    run[float32],
	dense.Float64:    run[float64],
	dense.Complex64:  run[complex64],
	dense.Complex128: run[complex128],
}

// run describes the plan and the result.
func run[T layout.Scalar](ctx *cosma.Context, test cases.Case) (outcome string, err error) {
	var plan *cosma.Plan[T]
	var a, b, c *cosma.Matrix[T]
	options := []cosma.PlanOption{cosma.WithSteps(test.Steps)}
	if test.A.Layout == nil || test.B.Layout == nil || test.C.Layout == nil {
		if test.C.OnDevice {
			options = append(options, cosma.OnDevice())
		}
		plan, err = cosma.NewPlan[T](ctx, test.M, test.N, test.K, options...)
		if err != nil {
			return "", err
		}
		a, b, c, err = plan.NewMatrices()
		if err != nil {
			return "", err
		}
	}
	a, errA := operand(ctx, test.A, test.M, test.K, a)
	b, errB := operand(ctx, test.B, test.K, test.N, b)
	c, errC := operand(ctx, test.C, test.M, test.N, c)
	err = cmp.Or(errA, errB, errC)
	if err == nil && plan == nil && !test.Move {
		plan, err = cosma.PlanFor(ctx, a, b, c, options...)
	}
	if err != nil {
		return "", err
	}

	alpha := dense.Narrow[T](test.Alpha)
	beta := dense.Narrow[T](test.Beta)
	if test.Move {
		err = cosma.Redistribute(ctx, alpha, a, beta, c)
	} else {
		r := plan.Report()
		outcome = fmt.Sprintf("%s sent=%d on=%s via=%q", describe(r.Strategy), r.MessageBytes, r.Backend, r.DeviceTransport)
		err = plan.Multiply(alpha, a, b, beta, c)
	}
	if err != nil {
		return outcome, err
	}
	result, err := c.Gather(0)
	return fmt.Sprintf("%s bits=%.8x", outcome, sha256.Sum256(fmt.Appendf(nil, "%b", result.Data))), err
}

// operand returns a rows×cols view, of the plan's own matrix if o has no layout.
// Its values round, so that the order of every sum shows in the result.
func operand[T layout.Scalar](ctx *cosma.Context, o cases.Operand, rows, cols int, own *cosma.Matrix[T]) (m *cosma.Matrix[T], err error) {
	switch {
	case o.Layout == nil:
		m = own
	case o.OnDevice:
		m, err = cosma.NewDeviceMatrix[T](ctx, o.Layout)
	default:
		m = cosma.Wrap(ctx, o.Layout, arrays[T](o, ctx.Rank())...)
	}
	if err != nil {
		return nil, err
	}
	rows, cols = dense.Orient(o.Op, rows, cols)
	m = m.Sub(o.Row, o.Col, rows, cols)
	switch o.Op {
	case dense.Trans:
		m = m.T()
	case dense.ConjTrans:
		m = m.H()
	}
	return m, m.Fill(func(i, j int) T {
		x := float64(31*i + 17*j + rows)
		return dense.Narrow[T](complex(math.Sin(x), math.Cos(3*x)))
	})
}

// arrays returns a rank's arrays for an operand.
func arrays[T layout.Scalar](o cases.Operand, rank int) (all []layout.Array[T]) {
	add := func(rows, cols int) {
		all = append(all, layout.Array[T]{Data: make([]T, rows*cols), RowMajor: o.RowMajor})
	}
	switch l := o.Layout.(type) {
	case layout.BlockCyclic:
		add(l.LocalDims(rank))
	case layout.Grid:
		across := len(l.ColSplits) - 1
		for i, owner := range l.Owners {
			row, col := i/across, i%across
			if owner == rank {
				add(l.RowSplits[row+1]-l.RowSplits[row], l.ColSplits[col+1]-l.ColSplits[col])
			}
		}
	default:
		panic(fmt.Sprintf("no arrays for a %T", l))
	}
	return all
}
