package main

import "github.com/gocosma/gocosma/internal/test/cases"

// draw returns the case of a seed.
func draw(seed uint64, ranks int) cases.Case {
	switch {
	case isLarge(seed):
		return cases.LargeRoutine(seed, ranks)
	case isRoutine(seed):
		return cases.RandomRoutine(seed, ranks)
	}
	return cases.Random(seed, ranks)
}

// isRoutine picks a third of the seeds for the routines that keep to a triangle.
func isRoutine(seed uint64) bool { return seed%3 == 1 }

// isLarge picks one in twenty of the routines, and none that [isSwept].
func isLarge(seed uint64) bool { return seed%60 == 1 }
