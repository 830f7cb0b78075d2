// Package engine takes a task through the last three stages of a call:
//
//	plan     package plan     task → plan, the same on all ranks
//	compile  package compile  plan → this rank's schedule
//	run      package run      schedule and matrices → result
//
// The first two are pure functions, as is package fit's search for the plan that
// keeps to a memory limit. The engine adds what needs the other ranks: it has them
// agree that the schedules fit, allocates their workspace, and caches them.
package engine

import (
	"errors"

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

	cache        cache
	cachedShared bool // whether the cached schedules count on shared memory
	cpuReserved  bool
}

// New returns an engine with an empty cache.
func New(rank *resource.Rank, backends *resource.Backends, allocator *resource.Allocator) *Engine {
	return &Engine{
		rank:      rank,
		backends:  backends,
		allocator: allocator,
		runner:    run.NewRunner(rank.Conn, rank.Threads),
		workspace: workspace{rank: rank, backends: backends, allocator: allocator},
		cache:     newCache(),
	}
}

// Cached returns the number of cached schedules.
func (e *Engine) Cached() int { return e.cache.len() }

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
	e.cache.purge()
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
