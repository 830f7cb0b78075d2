// Package cost holds the constants from which the planner estimates times.
package cost

// Times, in units of one multiply-add on a core, about 0.05 ns. A word is one
// element. Only the ratios matter, and those are similar for the four types.
const (
	// NetworkWord is a word from another node.
	NetworkWord = 150
	// MessageWord is a word by message within a node, as the search for a grid
	// counts it: with its packing and unpacking.
	MessageWord = 100
	// CopiedWord is one copy of a word in memory, for an estimate that counts
	// each copy that the operands' layouts force.
	CopiedWord = 60
	// PackedWord is a word of a panel, which BLAS packs again for its kernel.
	PackedWord = 20
	// AddedWord is a word of a partial C: written, read and added.
	AddedWord = 40
	// Latency is a message.
	Latency = 20_000
)

// Rates of one core in double precision, in flop/s, for the choice between CPU and GPU.
const (
	VendorFlops = 35e9
	GonumFlops  = 3e9
)
