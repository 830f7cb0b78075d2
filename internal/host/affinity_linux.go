package host

import (
	"os"

	"golang.org/x/sys/unix"
)

// cpusOf returns the CPUs of a thread, or of the calling one for 0.
func cpusOf(thread int) (cpus []int) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(thread, &set); err != nil {
		return nil
	}
	for cpu := 0; len(cpus) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// affinity lists the CPUs of the main thread, and then those of a thread that Go
// has made, which a new goroutine finds. The main thread alone will not do, since a
// host program may have bound it to one core.
func affinity() []int {
	ofGo := make(chan []int)
	go func() { ofGo <- cpusOf(0) }()
	return append(cpusOf(os.Getpid()), <-ofGo...)
}

// Binding is the CPUs on which an OS thread may run. The goroutine that takes one
// must stay locked to its thread until it has restored it.
type Binding struct{ cpus unix.CPUSet }

// ThreadBinding returns the binding of the calling thread.
func ThreadBinding() Binding {
	var b Binding
	_ = unix.SchedGetaffinity(0, &b.cpus) // on failure it is empty, which the kernel refuses to set
	return b
}

// Count returns the number of CPUs.
func (b Binding) Count() int { return b.cpus.Count() }

// Restore gives the calling thread this binding.
func (b Binding) Restore() {
	if ThreadBinding() != b {
		_ = unix.SchedSetaffinity(0, &b.cpus) // a binding only affects speed
	}
}

// BindThread lets the calling thread run on the given CPUs.
func BindThread(cpus []int) {
	var b Binding
	for _, cpu := range cpus {
		b.cpus.Set(cpu)
	}
	b.Restore()
}
