package main

import (
	"cmp"
	"fmt"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine/compile"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan"
	"github.com/gocosma/gocosma/strategy"
)

// addSchedule has rank 0 add to its report the schedule that --schedule asks for.
func (j *job) addSchedule(r *report, scheduleOf func(rank int) (string, error)) error {
	rank := j.options.schedule
	if rank >= r.Ranks {
		return usagef("--schedule %d: there is no such rank among %d, which count from 0", rank, r.Ranks)
	}
	return j.onRoot(func() error {
		text, err := scheduleOf(rank)
		if err == nil {
			r.addSchedule(rank, text)
		}
		return err
	})
}

// scheduleOnPaper plans and compiles for a machine that need not exist.
func (j *job) scheduleOnPaper(s strategy.Strategy, kind dense.Kind, rank int) (string, error) {
	if err := checkScheduleSize(s); err != nil {
		return "", err
	}
	m := machine.OnPaper(machine.Paper{Ranks: j.options.ranks})
	conditions := plan.Conditions{Machine: &m, Limit: m.Limit(cmp.Or(j.options.memory, j.env.Memory)), Overlap: j.env.Overlap}
	native, err := plan.NewNative(plan.Product{Size: dense.MNK{M: s.M, N: s.N, K: s.K}, Kind: kind, Prefix: j.options.steps}, conditions)
	if err != nil {
		return "", err
	}
	planned, err := plan.New(plan.Request{Native: native}.Task(), conditions)
	if err != nil {
		return "", err
	}
	return compile.Schedule(planned, rank).String(), nil
}

// checkScheduleSize refuses what would take minutes and gigabytes to compile.
func checkScheduleSize(s strategy.Strategy) error {
	const most = 1 << 21
	rounds := dense.MNK(s.Sequential).Volume()
	peers := s.Grid.M + s.Grid.N + s.Grid.K
	pieces := s.Ranks * max(s.Sequential.M, s.Sequential.N) // of all ranks, which the compiler goes through
	if rounds*peers+pieces <= most {
		return nil
	}
	return fmt.Errorf("--schedule: a plan of %d ranks and %d rounds is too large to list: use fewer of either, or --plan alone", s.Ranks, rounds)
}
