// Package dist describes who owns what of a matrix, in one form for all layouts.
//
// An [Axis] deals the rows, or the columns, to coordinates. A row coordinate and
// a column coordinate make a [Cell]: one array, held by one rank or replicated on
// several. Six rows, dealt
// in blocks of two to two coordinates:
//
//	row          0 1 2 3 4 5
//	coordinate   0 0 1 1 0 0
//	local row    0 1 0 1 2 3
//
// A [Distribution] is two axes and the owner of each cell. An [Operand] is the
// part of one that a call uses.
//
// The planner and the compiler see a layout only in this form. A new layout that
// is cyclic or contiguous along each axis needs nothing here; any other needs a
// new rule in rule.go, and a count of its blocks in partition's PlanningBytes.
package dist
