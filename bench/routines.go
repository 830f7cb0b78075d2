package main

import (
	"errors"
	"slices"

	"github.com/spf13/pflag"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/internal/cli"
	"github.com/gocosma/gocosma/internal/cli/level3"
)

func (s *sweep) routineFlags(flags *pflag.FlagSet) {
	listFlag(flags, &s.routines, level3.ParseRoutine, "routines", "gemm, symm, hemm, syrk, herk, syr2k, her2k, trmm, trsm (default gemm)")
	listFlag(flags, &s.sides, level3.ParseSide, "sides", "left, right: where A stands in symm, hemm, trmm and trsm (default left)")
	listFlag(flags, &s.uplos, level3.ParseUplo, "uplos", "lower, upper: the triangle that a routine uses (default lower)")
	listFlag(flags, &s.diags, level3.ParseDiag, "diags", "nonunit, unit: the diagonal of A in trmm and trsm (default nonunit)")
}

// form is a routine with a value for every flag, even those that it does not take.
type form struct {
	routine level3.Routine
	flags   level3.Flags
	ops     cli.Ops
}

// on returns p as a call of this form.
func (f form) on(p job.Product) job.Product {
	if f.routine != level3.Gemm {
		return p.AsRoutine(f.routine, f.flags, f.ops.A)
	}
	p.Transpose = f.ops.String()
	return p
}

// forms returns every combination of the routines and their flags.
func (s sweep) forms() (all []form) {
	for _, routine := range s.routines {
		forms := []form{{routine: routine}}
		forms = cross(forms, s.sides, func(f *form, v level3.Side) { f.flags.Side = v })
		forms = cross(forms, s.uplos, func(f *form, v level3.Uplo) { f.flags.Uplo = v })
		forms = cross(forms, s.diags, func(f *form, v level3.Diag) { f.flags.Diag = v })
		forms = cross(forms, s.opsFor(routine), func(f *form, v cli.Ops) { f.ops = v })
		all = append(all, forms...)
	}
	return all
}

// opsFor returns the transposes that have as many letters as a routine takes, or else no transpose.
func (s sweep) opsFor(routine level3.Routine) (ops []cli.Ops) {
	for _, t := range s.transposes {
		if t.IsSingle != (routine == level3.Gemm) {
			ops = append(ops, t.Ops)
		}
	}
	return or(ops, list(cli.Ops{}))
}

// checkRoutines refuses a list that none of the sweeps' routines takes, and routines
// that cannot be computed on paper.
func (o *options) checkRoutines(sweeps []sweep) error {
	var routines []level3.Signature
	for _, s := range sweeps {
		for _, routine := range s.routines {
			routines = append(routines, routine.Signature())
		}
	}
	some := func(test func(level3.Signature) bool) bool { return slices.ContainsFunc(routines, test) }
	isGemm := func(s level3.Signature) bool { return s.Family == level3.General }
	isOther := func(s level3.Signature) bool { return !isGemm(s) }
	takesLetter := func(s level3.Signature) bool { return isOther(s) && s.HasTranspose() }
	given := o.given
	hasLetter := slices.ContainsFunc(given.transposes, func(t cli.Transposes) bool { return t.IsSingle })
	hasPair := slices.ContainsFunc(given.transposes, func(t cli.Transposes) bool { return !t.IsSingle })
	switch {
	case (o.model || o.simulate) && some(isOther):
		return errors.New("--model and --simulate take only gemm: another routine is many products, each with its own plan")
	case given.sides != nil && !some(level3.Signature.HasSide):
		return errors.New("--sides needs symm, hemm, trmm or trsm among --routines")
	case given.uplos != nil && !some(level3.Signature.HasUplo):
		return errors.New("--uplos needs another routine than gemm among --routines")
	case given.diags != nil && !some(level3.Signature.HasDiag):
		return errors.New("--diags needs trmm or trsm among --routines")
	case given.betas != nil && !some(level3.Signature.HasBeta):
		return errors.New("--betas does not apply to trmm and trsm, which overwrite B")
	case given.data != nil && !some(isGemm):
		return errors.New("--data needs gemm among --routines: the other routines have uniform inputs")
	case given.data != nil && (o.model || o.simulate):
		return errors.New("--data does not apply to --model and --simulate, which multiply nothing")
	case hasLetter && !some(takesLetter):
		return errors.New("--transposes: gemm wants a letter for A and one for B, such as NT; symm and hemm take none")
	case hasPair && !some(isGemm):
		return errors.New("--transposes: only gemm takes two letters; the others want N, T or C")
	}
	return nil
}
