//go:build !linux

package host

func affinity() []int { return nil }
