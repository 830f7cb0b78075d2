package mem

import "fmt"

// MaxSide is the most rows or columns that a matrix may have.
const MaxSide = 1 << 40

// CheckSize refuses a matrix size that is negative, or too large to be indexed.
func CheckSize(rows, cols int) error {
	if rows < 0 || cols < 0 {
		return fmt.Errorf("a matrix cannot be %d×%d", rows, cols)
	}
	if max(rows, cols) > MaxSide || float64(rows)*float64(cols) > 1<<56 {
		return fmt.Errorf("a %d×%d matrix is past the limit of 2^40 in a dimension and 2^56 elements", rows, cols)
	}
	return nil
}
