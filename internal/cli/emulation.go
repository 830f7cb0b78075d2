package cli

import "github.com/gocosma/gocosma/internal/backend"

// Emulation is a [backend.Tally] as the commands' JSON has it. The amounts are multiply-adds.
type Emulation struct {
	Emulated     float64 `json:"emulated"`
	FewestModuli int     `json:"fewest_moduli"`
	MostModuli   int     `json:"most_moduli"`

	NotFinite     float64 `json:"not_finite"`
	WideRange     float64 `json:"wide_range"`
	TooSmall      float64 `json:"too_small"`
	NoMemory      float64 `json:"no_memory"`
	Triangular    float64 `json:"triangular"`
	NoTensorCores float64 `json:"no_tensor_cores"`
}

// Tally returns e as the back end counts it. A nil e has counted nothing.
func (e *Emulation) Tally() backend.Tally {
	if e == nil {
		return backend.Tally{}
	}
	return backend.Tally(*e)
}

// SumEmulation adds up the tallies of some ranks.
func SumEmulation(ranks []backend.Tally) *Emulation {
	var sum backend.Tally
	for _, tally := range ranks {
		sum.Add(tally)
	}
	return (*Emulation)(&sum)
}
