// Package cosma multiplies matrices that are spread over many ranks:
//
//	C = alpha·op(A)·op(B) + beta·C
//
// in float32, float64, complex64 and complex128, on CPUs or GPUs, moving close
// to the least possible data between the ranks.
//
// Each rank makes a [Context]. The fastest way on is a [Plan], whose matrices
// are laid out for its product. [Gemm] multiplies matrices where they already
// lie, in any layout. So do the other level-3 routines: [Symm], [Hemm], [Syrk],
// [Herk], [Syr2k], [Her2k], [Trmm] and [Trsm].
//
// Between the products, the methods of a [Matrix] load and save it, take its trace and
// norms, and scale it, on the host or on the GPUs and with no gathering.
//
// A call is checked, described, planned, compiled and run. To follow one, start
// at docs/architecture.md.
//
// # Collective calls
//
// A call that is said to be collective must be made by all ranks of the
// context, in the same order and with the same arguments. It returns an error on
// all ranks or on none, and the error names a rank that is to blame. If the
// error precedes the work, no matrix has changed and the context stays usable.
// An [ErrBroken] may reach a rank only in its next call; after it, every call
// fails at once.
//
// A context, with its plans and matrices, is for one goroutine at a time.
//
// # Reductions
//
// [Dot], [Matrix.Trace], [Matrix.Norm] and [Matrix.ColNorms] return the same bits on all
// ranks, so a loop can stop on them. They count a replicated element once. They sum in
// double precision, scaled where need be, and overflow or underflow only if the result does.
//
// # Operands
//
// With beta = 0, C is not read. With alpha = 0 or k = 0, A and B are not read.
// A and B may overlap each other, but not C; disjoint parts of one matrix do not
// overlap. Only the addressed part of C is written. The same plan on the same
// inputs gives the same bits. On a GPU, the last bits can also depend on its free
// memory, and on other traffic on its bus while it is opened.
package cosma
