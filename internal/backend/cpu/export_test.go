package cpu

import "github.com/gocosma/gocosma/internal/dl"

// SetLimit stands in for the largest C int.
func (c *BLAS) SetLimit(limit int) { c.limit = limit }

// LibraryThreads returns the count that a host program would see on this thread.
func (c *BLAS) LibraryThreads() int { return c.kernel.(*library).threads.get() }

var Candidates = candidates

// Search tries the given libraries in turn.
func Search(names ...string) (*BLAS, error) {
	lib, err := search(names)
	if err != nil {
		return nil, err
	}
	return newCPU(lib), nil
}

// Ask calls a function of a library that takes nothing and returns an int.
func Ask(handle *dl.Lib, name string) int { return symbolsOf(handle)(name).get() }
