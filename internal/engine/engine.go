// Package engine takes a task through the last three stages of a call:
//
//	plan     package plan     task → plan, the same on all ranks
//	compile  package compile  plan → this rank's schedule
//	run      package run      schedule and matrices → result
//
// The first two are pure functions. The engine adds what needs the other ranks: it
// has them agree that the schedules fit in memory, allocates their workspace, and
// caches them.
package engine

import (
	"errors"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/engine/run"
	"github.com/gocosma/gocosma/internal/machine/resource"
)

// Engine is one rank's share of the engine.
type Engine struct {
	rank      *resource.Rank
	backends  *resource.Backends
	allocator *resource.Allocator
	runner    *run.Runner
	workspace workspace

	// All ranks see the same calls, so their caches agree without being compared.
	cache        *simplelru.LRU[digest.Hash, *Prepared]
	cachedShared bool // whether the cached schedules count on shared memory
	cpuReserved  bool
}

const cachedSchedules = 64

// New returns an engine with an empty cache.
func New(rank *resource.Rank, backends *resource.Backends, allocator *resource.Allocator) *Engine {
	cache, _ := simplelru.NewLRU[digest.Hash, *Prepared](cachedSchedules, nil) // fails only for a size below 1
	return &Engine{
		rank:      rank,
		backends:  backends,
		allocator: allocator,
		runner:    run.NewRunner(rank.Conn, rank.Threads),
		workspace: workspace{rank: rank, backends: backends, allocator: allocator},
		cache:     cache,
	}
}

// Cached returns the number of cached schedules.
func (e *Engine) Cached() int { return e.cache.Len() }

// Trim releases the schedules, and the buffers on host and GPU. All ranks do so together.
func (e *Engine) Trim() error {
	err := e.dropWorkspace()
	if gpu, isOpen := e.backends.GPU(); isOpen {
		err = errors.Join(err, gpu.Trim())
	}
	return err
}

// dropWorkspace frees the buffers, and so forgets the schedules.
func (e *Engine) dropWorkspace() error {
	e.cache.Purge()
	return e.workspace.free()
}

// AbortIfBroken frees the GPU from transfers that will never complete.
func (e *Engine) AbortIfBroken() {
	if !e.workspace.isConnected() || e.rank.Conn.Broken() == nil {
		return
	}
	if err := e.workspace.transport.Abort(); err != nil {
		e.rank.Log.Warn("cannot abort the transfers between GPUs", "cause", err)
	}
}

// Close ends the connection, and frees all that cannot be in flight on it.
func (e *Engine) Close() (err error) {
	conn := e.rank.Conn
	e.runner.Close()
	if conn.Broken() == nil {
		err = e.dropWorkspace()
	}
	// Goroutine ranks let go of a broken connection's buffers when it closes. MPI
	// and the GPUs never do.
	closingFreesBuffers := conn.Info().InProcess && !e.workspace.isConnected()
	err = errors.Join(err, conn.Close())
	if closingFreesBuffers {
		err = errors.Join(err, e.dropWorkspace())
	}

	gpu, isOpen := e.backends.GPU()
	switch {
	case !isOpen:
	case e.workspace.isEmpty():
		err = errors.Join(err, gpu.Close())
	case !e.workspace.isConnected(): // otherwise freeing would wait for a stuck transfer
		err = errors.Join(err, gpu.Trim())
	}
	return err
}
