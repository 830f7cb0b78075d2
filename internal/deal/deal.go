// Package deal checks the layouts that programs give, and describes them to the
// engine. Its types are conversions of those in package layout, which explains
// their fields.
package deal

import "fmt"

func checkSize(rows, cols int) error {
	if rows < 0 || cols < 0 {
		return fmt.Errorf("a matrix cannot be %d×%d", rows, cols)
	}
	if max(rows, cols) > 1<<40 || float64(rows)*float64(cols) > 1<<56 {
		return fmt.Errorf("a %d×%d matrix is past the limit of 2^40 in a dimension and 2^56 elements", rows, cols)
	}
	return nil
}

func checkOwners(owners []int, ranks int) error {
	for _, rank := range owners {
		if rank < 0 || rank >= ranks {
			return fmt.Errorf("the layout names rank %d, but there are %d ranks", rank, ranks)
		}
	}
	return nil
}
