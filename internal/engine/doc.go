// Package engine compiles and runs every schedule, over plain descriptions of
// ownership.
//
// A [Distribution] cuts a matrix into cells and names their owners, and an
// [Operand] is a view of one. An [Assignment] gives each working rank a brick
// of the product. [Compile] turns these into the [Schedule] of one rank: a flat
// list of copies, messages, waits and multiplies, which a [Runner] executes.
//
// Every rank walks the same rounds in the same order, and waits only for what
// others post in that round or an earlier one. That is why bounded buffers
// cannot deadlock.
package engine
