package pipeline

// SetLargestPatch lets small products have several patches.
func (b *Backend) SetLargestPatch(rows, cols int) {
	for _, e := range b.emulations {
		if e != nil {
			e.patch = extent{rows: rows, cols: cols}
		}
	}
}

// BorrowAnySize lets small arrays be borrowed.
func (b *Backend) BorrowAnySize() { b.smallestLoan = 1 }
