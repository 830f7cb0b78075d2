//go:build !linux

package gpu

// preferHugePages does nothing: only Linux takes that advice.
func preferHugePages([]byte) {}
