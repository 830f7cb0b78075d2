package testenv

import "testing"

// Seeds returns how many of a long sweep's seeds to run: all, or a third with -short.
func Seeds(all int) uint64 {
	if testing.Short() {
		return uint64(all / 3)
	}
	return uint64(all)
}
