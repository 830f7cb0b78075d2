package gpu

import "github.com/gocosma/gocosma/internal/backend"

// Emulation says how much of a call was emulated on the INT8 tensor cores, and why the
// rest was not. The amounts are multiply-adds. All are zero unless emulation is on.
type Emulation struct {
	// Emulated is what was computed within the guaranteed bound. It took
	// FewestModuli to MostModuli moduli, depending on the data.
	Emulated                 float64
	FewestModuli, MostModuli int

	// NotFinite is what was computed natively because of NaN or Inf.
	NotFinite float64
	// WideRange is what was computed natively because the bound could not be shown:
	// the magnitudes differ too much, or are near overflow or underflow.
	WideRange float64
	// TooSmall is what was too small or too shallow to gain from emulation.
	TooSmall float64
	// NoMemory is what would have gained, given more memory on the GPU.
	NoMemory float64
	// Triangular is the work in the diagonal blocks of triangular routines.
	Triangular float64
	// NoTensorCores is what ran on a GPU without INT8 tensor cores.
	NoTensorCores float64
}

// String gives the shares, as in "75% emulated with 14 moduli; 25% native: NaN or Inf".
func (e Emulation) String() string { return backend.Tally(e).String() }

// Emulation describes the last call of [Gemm] on the device.
func (d *Device) Emulation() Emulation {
	if d.enter() != nil {
		return Emulation{}
	}
	defer d.leave()
	return Emulation(d.backend.Tally())
}
