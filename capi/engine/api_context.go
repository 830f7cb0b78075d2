package main

// #include "engine.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/libmpi"
)

// apiContext is a gocosma_context.
type apiContext struct {
	mu          sync.Mutex // held for a whole call, so that threads that share the context wait
	ranks       comm.Comm
	ctx         *cosma.Context
	lacksBLAS   bool // some rank's CPU would compute with gonum
	hasGPUs     bool
	isDestroyed bool
}

func createContext(r *request) error {
	copyEnvironment()
	lib, err := libmpi.Join()
	if err != nil {
		return unavailable(err)
	}
	ranks, err := mpi.FromFortran(int(r.fortran_comm))
	if err != nil {
		return err
	}
	voters, err := lib.FromFortran(int32(r.fortran_comm))
	if err != nil {
		return err
	}
	if err := checkRanksAreReady(voters, r); err != nil {
		return err
	}

	ctx, err := cosma.New(ranks)
	if errors.Is(err, cosma.ErrMemory) || errors.Is(err, cosma.ErrBroken) {
		return err
	}
	if err != nil {
		return unavailable(err)
	}
	info := ctx.Info()
	allowThreads(info.Threads)
	// This first collective gives the ranks a duplicate, which outlasts the program's communicator.
	lacksBLAS, err := comm.AllReduce(ranks, strings.Contains(info.BLAS, "gonum"), func(a, b bool) bool { return a || b })
	if err != nil {
		return errors.Join(err, ctx.Close(), ranks.Free())
	}
	*r.created = apiContexts.add(&apiContext{ranks: ranks, ctx: ctx, lacksBLAS: lacksBLAS, hasGPUs: len(info.GPUs) > 0})
	return nil
}

// checkRanksAreReady fails on all ranks if one could not go on to create a context.
func checkRanksAreReady(voters libmpi.Comm, r *request) error {
	const lacksEngine = false // a rank that does casts its vote in front/absence.c
	rank, found, err := firstRankWhere(voters, lacksEngine)
	if err != nil {
		return err
	}
	if found {
		return unavailable(fmt.Errorf("rank %d cannot load the engine: its own message has the cause", rank))
	}
	rank, found, err = firstRankWhere(voters, r.created == nil)
	if err != nil {
		return err
	}
	if found {
		return fmt.Errorf("rank %d: the place for the context is a null pointer", rank)
	}
	return nil
}

// firstRankWhere returns the lowest rank on which a condition holds, if there is any. It is collective.
func firstRankWhere(voters libmpi.Comm, holds bool) (rank int, found bool, err error) {
	vote := 0
	if holds {
		vote = voters.Size - voters.Rank
	}
	highest, err := voters.Max(vote)
	if err != nil {
		return 0, false, broken(err)
	}
	return voters.Size - highest, highest > 0, nil
}

func destroyContext(r *request) error {
	c, err := apiContexts.remove(r.context)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isDestroyed = true
	err = c.ctx.Close()
	if !errors.Is(err, cosma.ErrBroken) {
		// Ranks that were in another call have failed, and now wait for objections.
		_, failure := c.exchange(complaint{Text: fmt.Sprintf("rank %d closed its context", c.ctx.Rank()), IsFatal: true})
		err = cmp.Or(err, failure)
	}
	err = errors.Join(err, c.ranks.Free())
	_, unusable := libmpi.Join()
	if unusable != nil {
		return unavailable(unusable)
	}
	if err != nil {
		return broken(err)
	}
	return nil
}

// communicator returns the context in the form that [product.compute] takes.
func (c *apiContext) communicator() communicator {
	cached := &cachedContext{ctx: c.ctx, lacksBLAS: c.lacksBLAS, hasGPUs: c.hasGPUs}
	return communicator{cached: cached, rank: c.ctx.Rank()}
}
