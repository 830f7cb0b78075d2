//go:build !linux

package host

import "runtime"

func affinity() []int { return nil }

// Binding is empty here: see the Linux version, for this and what follows.
type Binding struct{}

func ThreadBinding() Binding { return Binding{} }
func (Binding) Count() int   { return runtime.NumCPU() }
func (Binding) Restore()     {}
func BindThread([]int)       {}
