// Package ozaki is the mathematics of emulated products, after Ozaki scheme II
// (Ozaki, Uchino and Imamura, arXiv 2504.08009). It touches no matrix: it gives the
// kernels their constants, and decides from norms whether the error bound holds.
// docs/emulation.md has the argument.
//
// A line is a row of op(A) or a column of op(B), and its length is the depth.
//
//  1. Each line is scaled by a power of two, to a 2-norm just within a radius, and
//     rounded to integers (norms.go). That is the only error before the last step.
//  2. The integer matrices are multiplied modulo some coprime numbers of 8 bits, the
//     moduli. Those are INT8 products, and exact.
//  3. The Chinese remainder theorem rebuilds the integer product (basis.go). By
//     Cauchy and Schwarz no element exceeds the radius squared, which is under half
//     the product of the moduli, so there is one answer.
//
// More moduli allow a larger radius, and so finer rounding. The guard (guard.go) finds
// how many the data needs.
package ozaki
