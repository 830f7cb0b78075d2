// Package cost is the planner's one model of time. A [Model] says what a
// multiply-add, a word and a message cost on a machine, and predicts from that how
// long a worker takes over a [Load]. A word is one element, and times are in seconds.
//
// Nothing here is measured at run time, so a job gets the same plan every time.
package cost

import (
	"cmp"
	"math"

	"github.com/gocosma/gocosma/internal/dense"
)

// Rates of one core in double precision, in flop/s.
const (
	VendorFlops = 35e9
	GonumFlops  = 3e9
)

// Panel widths from which a back end runs at full speed, as measured on OpenBLAS and cuBLAS.
const (
	CPUWidth = 512
	GPUWidth = 2048
)

// HostToGPU is the rate of a GPU's bus, in bytes/s.
const HostToGPU = 50e9

// Other rates in bytes/s.
const (
	defaultLink = 12.5e9 // 100 Gbit/s for a node of CPUs, or for each GPU
	betweenGPUs = 200e9  // of one node
	withinGPU   = 1.2e12
)

// Worker is what multiplies, and where the matrices lie.
type Worker uint8

// The workers.
const (
	CPU         Worker = iota
	GPUFromHost        // some matrix lies on the host
	GPU
)

// Machine is the rates from which a model is made.
type Machine struct {
	Worker Worker
	// Flops is a worker's rate, in the product's precision. Zero means one core.
	Flops float64
	// Link is the bytes/s that a node can send, and receive at the same time. Zero
	// means that it is not known.
	Link float64
	// GPUsOnNode is the most GPUs that work on one node, if any do.
	GPUsOnNode int
	// Overlap lets messages travel during the local products.
	Overlap bool
	// Emulation is the zero value unless the product is to be emulated.
	Emulation Emulation
}

// Emulation is what emulated arithmetic makes of a GPU. It is faster than the native one,
// but every term rebuilds its tile, which only a deep one earns back.
type Emulation struct {
	// Speedup is over the native rate, in a term that is as deep as the brick.
	Speedup float64
	// TermDepth is what each further term costs, as so much more depth.
	TermDepth float64
	// Shallowest is the least depth of a term that gains.
	Shallowest int
}

// Model holds the costs of a machine, for one type of element.
type Model struct {
	// Width is the panel width from which the back end runs at full speed, and
	// Narrowest the least width of a panel or strip that is worth trying.
	Width, Narrowest int

	overlap      bool
	inBackground bool // whether the arithmetic goes on while the rank copies
	isLinkKnown  bool

	emulation Emulation

	multiplyAdd float64 // emulated, if the product is
	packedWord  float64 // of a panel, which the back end packs for its kernel
	stripWord   float64 // of A's panel, which is packed or uploaded again for each further strip
	tileWord    float64 // of a tile, which is read and written again for each further panel
	reopenWord  float64 // of a tile that leaves a GPU after the earlier panels, and returns in strips
	busWord     float64 // between the host and a GPU

	// jitter is how far workers drift apart: over a term of t seconds, by about √(jitter·t).
	jitter float64

	copiedWord float64
	addedWord  float64 // of a partial sum: written, read and added
	nearWord   float64 // the rank's time for a word by message within its node
	farWord    float64 // and for one between nodes
	message    float64 // the rank's time to send one and receive one

	linkWord float64
	latency  float64
	// slowWord is the time on a wire of every word in a message. See [Model.Score].
	slowWord float64
}

// CoreFlops returns the rate of one core for a kind, given its rate in double precision.
func CoreFlops(double float64, kind dense.Kind) float64 {
	return double * 8 / float64(kind.Real().Size())
}

// New returns the model of a machine.
func New(machine Machine, kind dense.Kind) Model {
	core := CoreFlops(VendorFlops, kind)
	flops := cmp.Or(machine.Flops, core)
	bytes := float64(kind.Size())
	m := Model{
		overlap:     machine.Overlap,
		isLinkKnown: machine.Link > 0,
		multiplyAdd: kind.Flops() / flops,
		linkWord:    bytes / cmp.Or(machine.Link, defaultLink*float64(max(1, machine.GPUsOnNode))),
		latency:     2e-6,
	}
	// One core takes this for a real multiply-add on as many bytes as a word has.
	tick := 2 / VendorFlops * bytes / 8
	speed := flops / core
	switch machine.Worker {
	case CPU:
		m.setHostCosts(tick / max(1, speed)) // a faster rank has more cores, which all copy
		m.Width = CPUWidth
		m.Narrowest = CPUWidth
		if m.isLinkKnown {
			m.Narrowest = 1 // a slow link can be worth a slower kernel
		}
		m.stripWord = m.packedWord
		m.jitter = 0.7e-3 // as measured on 16 virtual cores
	case GPUFromHost:
		m.setHostCosts(tick)
		m.inBackground = true
		m.Width = GPUWidth
		m.Narrowest = GPUWidth
		m.packedWord /= math.Sqrt(max(1, speed)) // most of an upload is hidden
		m.tileWord = 0                           // the tile stays on the device
		m.farWord = bytes / HostToGPU            // a network card reads the pinned buffers by itself
		m.stripWord = bytes / HostToGPU
		m.reopenWord = 2 * bytes / HostToGPU
		m.busWord = bytes / HostToGPU
	case GPU:
		m.setDeviceCosts(tick/speed, bytes)
	}
	if machine.Emulation != (Emulation{}) {
		m.emulate(machine.Emulation)
	}
	return m
}

func (m *Model) emulate(e Emulation) {
	const mostlyArithmetic = 6 // times the depth that a term costs
	m.multiplyAdd /= e.Speedup
	m.emulation = e
	m.Width = max(m.Width, e.Shallowest)
	for float64(m.Width) < mostlyArithmetic*e.TermDepth {
		m.Width *= 2
	}
}

// setHostCosts takes the time of one core's multiply-add. At 35 GFLOP/s, 60 of them
// are a copy at 2.3 GB/s, which is what each core gets when all copy at once.
func (m *Model) setHostCosts(tick float64) {
	m.packedWord = 20 * tick
	m.tileWord = 4 * tick
	m.copiedWord = 60 * tick
	m.addedWord = 40 * tick
	m.nearWord = 100 * tick
	m.farWord = 100 * tick
	m.message = 1.15e-6
}

// setDeviceCosts takes the time of the GPU's multiply-add, and the bytes of a word.
func (m *Model) setDeviceCosts(tick, bytes float64) {
	m.inBackground = true
	m.Width = GPUWidth
	m.Narrowest = CPUWidth
	m.packedWord = 4 * tick
	m.stripWord = 4 * tick
	m.tileWord = 4 * tick
	m.copiedWord = bytes / withinGPU
	m.addedWord = 2 * bytes / withinGPU
	m.nearWord = bytes / betweenGPUs
	m.message = 5e-6
}

// Pooled returns the model in which so many workers of one node count as one.
func (m Model) Pooled(workers int) Model {
	shared := []*float64{&m.multiplyAdd, &m.packedWord, &m.stripWord, &m.tileWord, &m.reopenWord, &m.copiedWord, &m.addedWord, &m.nearWord, &m.farWord}
	for _, cost := range shared {
		*cost /= float64(workers)
	}
	return m
}

// OnOneNode returns the model in which no word crosses a link, however far it goes.
func (m Model) OnOneNode() Model {
	m.farWord = m.nearWord
	m.linkWord = 0
	m.latency = 0
	return m
}

// IsLinkKnown reports whether the link's rate was given, and is no mere default.
func (m *Model) IsLinkKnown() bool { return m.isLinkKnown }

// Arithmetic returns a worker's time for so many multiply-adds.
func (m *Model) Arithmetic(multiplyAdds float64) float64 { return m.multiplyAdd * multiplyAdds }
