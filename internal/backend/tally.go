package backend

import (
	"fmt"
	"strings"
)

// Tally counts the multiply-adds of a GPU that is asked to emulate, by the way that
// they went. gpu.Emulation has the same fields, and says what they mean.
type Tally struct {
	Emulated                 float64
	FewestModuli, MostModuli int

	NotFinite, WideRange, TooSmall, NoMemory, Triangular, NoTensorCores float64
}

// Add adds another tally.
func (t *Tally) Add(other Tally) {
	if t.Emulated == 0 {
		t.FewestModuli = other.FewestModuli
	} else if other.Emulated > 0 {
		t.FewestModuli = min(t.FewestModuli, other.FewestModuli)
	}
	t.MostModuli = max(t.MostModuli, other.MostModuli)
	t.Emulated += other.Emulated
	t.NotFinite += other.NotFinite
	t.WideRange += other.WideRange
	t.TooSmall += other.TooSmall
	t.NoMemory += other.NoMemory
	t.Triangular += other.Triangular
	t.NoTensorCores += other.NoTensorCores
}

// A reason is why some multiply-adds were not emulated.
type reason struct {
	multiplyAdds float64
	text         string
}

func (t Tally) reasons() []reason {
	return []reason{
		{multiplyAdds: t.NotFinite, text: "NaN or Inf"},
		{multiplyAdds: t.WideRange, text: "the range of the data is too wide"},
		{multiplyAdds: t.TooSmall, text: "emulation would be slower at this size"},
		{multiplyAdds: t.NoMemory, text: "too little GPU memory"},
		{multiplyAdds: t.Triangular, text: "triangular blocks"},
		{multiplyAdds: t.NoTensorCores, text: "no INT8 tensor cores"},
	}
}

// Total returns all the multiply-adds, emulated or not.
func (t Tally) Total() float64 {
	total := t.Emulated
	for _, r := range t.reasons() {
		total += r.multiplyAdds
	}
	return total
}

// String returns the shares, as in "75% emulated with 14 to 15 moduli; 25% native: NaN or Inf".
func (t Tally) String() string {
	total := t.Total()
	if total == 0 {
		return "nothing emulated: no product ran on a GPU with emulation on"
	}
	emulated := percent(t.Emulated, total) + " emulated"
	switch {
	case t.Emulated == 0:
	case t.FewestModuli == t.MostModuli:
		emulated += fmt.Sprintf(" with %d moduli", t.MostModuli)
	default:
		emulated += fmt.Sprintf(" with %d to %d moduli", t.FewestModuli, t.MostModuli)
	}
	shares := []string{emulated}
	for _, r := range t.reasons() {
		if r.multiplyAdds > 0 {
			shares = append(shares, percent(r.multiplyAdds, total)+" native: "+r.text)
		}
	}
	return strings.Join(shares, "; ")
}

// percent does not round a part to none or to all.
func percent(part, total float64) string {
	share := 100 * part / total
	switch {
	case part > 0 && share < 1:
		return "under 1%"
	case part < total && share > 99:
		return "over 99%"
	}
	return fmt.Sprintf("%.0f%%", share)
}
