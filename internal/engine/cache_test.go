package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/digest"
)

func TestTheCacheIsBoundedInTasks(t *testing.T) {
	c := newCache()
	for key := range digest.Hash(cachedTasks + 5) {
		c.add(key, &Prepared{})
	}
	assert.Equal(t, cachedTasks, c.len())
}

func TestTheCacheIsBoundedInBytes(t *testing.T) {
	const tenth, plenty = cachedBytes / 10, 100 * cachedBytes
	c := newCache()
	var key digest.Hash
	add := func(f footprint) {
		key++
		c.add(key, &Prepared{footprint: f})
	}
	for range 20 {
		add(footprint{bytes: tenth, room: plenty})
	}
	assert.Equal(t, 10, c.len())

	add(footprint{bytes: tenth, room: 3 * tenth})
	assert.Equal(t, 3, c.len(), "a task that leaves little room makes others go")
	add(footprint{bytes: tenth, room: plenty})
	assert.Equal(t, 3, c.len(), "for as long as it is cached")

	add(footprint{bytes: 2 * cachedBytes})
	_, isCached := c.get(key)
	assert.True(t, isCached, "the latest always stays")
	assert.Equal(t, 1, c.len())
}
