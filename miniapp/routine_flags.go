package main

import (
	"github.com/gocosma/gocosma/internal/cli"
	"github.com/gocosma/gocosma/internal/cli/level3"
	"github.com/gocosma/gocosma/internal/dense"
)

// block returns the block size of the matrix that BLAS gives a name.
func (o *options) block(name string) cli.Pair {
	return map[string]cli.Pair{"A": o.blockA, "B": o.blockB, "C": o.blockC}[name]
}

// A flagRule says whether some flags apply to a routine, and else why they do not.
type flagRule struct {
	flags   []string
	applies bool
	reason  string
}

func flagRules(routine level3.Routine) []flagRule {
	s := routine.Signature()
	isGemm := routine == level3.Gemm
	return []flagRule{
		{flags: []string{"m_dim"}, applies: s.HasM(), reason: "its sizes are -n, the order of C, and -k"},
		{flags: []string{"k_dim"}, applies: s.HasK(), reason: "its sizes are -m and -n, the rows and columns of B"},
		{flags: []string{"side"}, applies: s.HasSide(), reason: "only symm, hemm, trmm and trsm have a side"},
		{flags: []string{"uplo"}, applies: s.HasUplo(), reason: "it uses whole matrices"},
		{flags: []string{"diag"}, applies: s.HasDiag(), reason: "only trmm and trsm take a unit diagonal"},
		{flags: []string{"transpose"}, applies: s.HasTranspose(), reason: "it transposes neither matrix"},
		{flags: []string{"beta", "block_c"}, applies: s.HasBeta(), reason: "it has no C, and overwrites B"},
		{flags: []string{"block_b"}, applies: s.HasB || !s.HasBeta(), reason: "it has no B"},
		{flags: []string{"a", "b", "c", "out"}, applies: isGemm, reason: "only gemm reads and writes files"},
		{
			flags:   []string{"plan", "steps", "schedule", "trace", "ranks_per_node"},
			applies: isGemm,
			reason:  "it is many products, each with its own plan",
		},
		{flags: []string{"doctor"}, applies: isGemm, reason: "the doctor runs products of its own"},
	}
}

// checkRoutine refuses the flags and the values that the routine does not take.
func (o *options) checkRoutine() error {
	for _, rule := range flagRules(o.routine) {
		for _, flag := range rule.flags {
			if !rule.applies && o.given(flag) {
				return usagef("--%s does not apply to --routine %s: %s", flag, o.routine, rule.reason)
			}
		}
	}
	s := o.routine.Signature()
	isGemm := o.routine == level3.Gemm
	isUpdate := s.Family == level3.Update
	op, mirror := o.transposes.A, o.routine.Mirror()
	switch {
	case isGemm && o.transposes.IsSingle:
		return usagef("--transpose %v: gemm wants a letter for A and one for B, such as NT", o.transposes)
	case !isGemm && o.given("transpose") && !o.transposes.IsSingle:
		return usagef("--transpose %v: %s wants one letter, N, T or C", o.transposes, o.routine)
	case isUpdate && o.kind.IsComplex() && op != dense.NoTrans && op != mirror:
		return usagef("--transpose %v: %s of %v wants N or %s", o.transposes, o.routine, o.kind, cli.Letter(mirror))
	case o.routine == level3.Herk && imag(o.alpha) != 0:
		return usagef("--alpha %s: herk wants a real number", cli.FormatScalar(o.alpha))
	case isUpdate && s.IsHermitian && imag(o.beta) != 0:
		return usagef("--beta %s: %s wants a real number", cli.FormatScalar(o.beta), o.routine)
	}
	return nil
}
