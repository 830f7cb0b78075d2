// Package pipeline is the back end on a GPU. It overlaps uploads, products and
// downloads, in plain Go over [device.Device].
//
// # Vocabulary
//
// Tiles and their terms come from package backend. The rest are this package's:
//
//   - A box is an m×n×k part of a term that fits on the device. Often it is the
//     whole term.
//   - A slot is the place in device memory of one box's A and B, or of its C.
//     Boxes take turns in the slots, so one is uploaded while another is multiplied.
//   - A layer is a range of k of a box, and a strip a range of its columns or rows.
//   - A recipe cuts a box into layers and strips, so that the bus and the
//     products overlap. It yields commands: uploads, multiplies and downloads.
//   - A chunk is a pinned buffer through which pageable memory crosses the bus.
//   - An arithmetic is a way to compute one multiply: classical, 3M or emulated.
//   - A patch is a part of an emulated multiply's C, on which the guard decides.
//   - A loan is a caller's memory that is pinned for one call.
//   - A slab is a range of the columns to which a triangle is applied.
//
// Say that a term is 8000×6000×4000, and 8000×3000×4000 fits. That makes two
// boxes. A recipe may compute the first 1000 columns of each in four layers of
// depth 1000, as A arrives, and the other 2000 in four strips of 500, each of
// which is downloaded while the next is multiplied.
//
// # The way of a term
//
// [Backend.Accumulate] finds the boxes and slots (arrangement.go) and the memory
// for them (arena.go). For each box it takes the recipe (recipe.go) that a model
// of the device finds fastest (choose.go, model.go, timeline.go), and queues its
// commands on streams (queue.go). Pageable memory goes up through chunks
// (bounce.go), and comes down through them on a second goroutine (drainer.go),
// unless it is borrowed (loans.go). Finished columns go to the term's receiver (handback.go).
//
// # The way of an emulated multiply
//
// A tile is emulated if the model prefers that (prefer.go). Each multiply has its lines
// measured and converted (converter.go), and its patches judged and computed (patches.go).
// That waits for the device, so a third goroutine does the uploads (feeder.go).
//
// # The way of a triangle
//
// [Backend.ApplyTriangular] uploads A once, and passes B through the device in slabs
// (slabs.go, triangular.go). A triangle that does not fit is halved, and the product
// between its halves is a term.
//
// # Adding an arithmetic
//
// An arithmetic is one interface (arithmetic.go): the scratch that it needs, the
// time that it takes and the work that it queues. A new one takes
//
//   - one new file, like classical.go and threem.go;
//   - one case in nativeArithmetic, or in arrangeFastest if it depends on the size;
//   - its kernels on the Device, like [device.PlaneKernels], in packages cuda and sim;
//   - its switch: a field of settings.GPU and a row in Settings.variables. The field
//     reaches [Config] by itself. 3M's lies outside, because the CPU uses it too.
//
// The planner sees only the classical and the emulated one, through [Estimate] and [Speedup].
package pipeline
