package main

// #include <stdint.h>
import "C"

import (
	"fmt"
	"sync"
	"sync/atomic"
)

// handle is what a C program has of a context or a matrix. No number is given out
// twice, so a stale handle cannot stand for something newer.
type handle = C.uintptr_t

var lastHandle atomic.Uintptr

// handleTable holds what the live handles of one kind stand for.
type handleTable[V apiContext | apiMatrix] struct {
	kind string
	mu   sync.Mutex
	live map[handle]*V
}

var (
	apiContexts = handleTable[apiContext]{kind: "context", live: map[handle]*apiContext{}}
	apiMatrices = handleTable[apiMatrix]{kind: "matrix", live: map[handle]*apiMatrix{}}
)

func (t *handleTable[V]) add(v *V) handle {
	t.mu.Lock()
	defer t.mu.Unlock()
	h := handle(lastHandle.Add(1))
	t.live[h] = v
	return h
}

func (t *handleTable[V]) find(h handle) (*V, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.lookUp(h)
}

// remove is find, and also ends the handle.
func (t *handleTable[V]) remove(h handle) (*V, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer delete(t.live, h)
	return t.lookUp(h)
}

func (t *handleTable[V]) lookUp(h handle) (*V, error) {
	if h == 0 {
		return nil, fmt.Errorf("the %s is a null pointer", t.kind)
	}
	v, isLive := t.live[h]
	if !isLive {
		return nil, fmt.Errorf("the %s was destroyed, or the handle is not a %[1]s's", t.kind)
	}
	return v, nil
}
