package capi

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

func exportsOf(t *testing.T, library string) []string {
	return strings.Fields(testenv.Run(t, "nm", "--dynamic", "--defined-only", "--format=just-symbols", library))
}

// spellings returns all that compilers make of some routines' names, for the types with the given letters.
func spellings(prefix, letters string, routines ...string) (names []string) {
	for _, routine := range routines {
		for _, letter := range letters {
			lower := prefix + string(letter) + routine
			upper := strings.ToUpper(lower)
			names = append(names, lower, lower+"_", lower+"__", upper, upper+"_")
		}
	}
	return names
}

func TestEachDropInExportsJustItsRoutines(t *testing.T) {
	openMPISite(t) // for a machine on which the libraries build
	assert.ElementsMatch(t, spellings("p", "sdcz", "gemm"), exportsOf(t, dropIn(t)))
	assert.ElementsMatch(t, slices.Concat(
		spellings("p", "sdcz", "gemm", "symm", "syrk", "syr2k", "trmm", "trsm", "geadd", "tradd", "gemr2d"),
		spellings("p", "sd", "tran"),
		spellings("p", "cz", "hemm", "herk", "her2k", "tranu", "tranc"),
		spellings("cosma_p", "sdcz", "gemm"),
	), exportsOf(t, pblasDropIn(t)))
}

func TestThePrefixedNamesFollowTheRule(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		program := s.compile(t, products, []string{"-DPREFIXED"}, testenv.PkgConfig(t, "gocosma_pblas"), s.scalapack(t))
		for path, env := range map[string]string{"engine": takeAll, "scalapack": "COSMA_LOG=1"} {
			out := s.run(t, job{ranks: 4, env: env}, program, "types")
			for _, routine := range []string{"PSGEMM", "PDGEMM", "PCGEMM", "PZGEMM"} {
				assert.Equal(t, 2, callsOn(out, path, routine), out)
			}
		}
	})
}

func TestBothDropInsTogether(t *testing.T) {
	s := openMPISite(t)
	for _, both := range []string{dropIn(t) + ":" + pblasDropIn(t), pblasDropIn(t) + ":" + dropIn(t)} {
		tr := s.netlibTrial(t, "D")
		out := s.pass(t, tr, both+":"+tripwire(t), takeAll)
		assert.Equal(t, tr.passes["PDGEMM"], callsOn(out, "engine", "PDGEMM"))
		assert.Equal(t, tr.passes["PDSYMM"], callsOn(out, "engine", "PDSYMM"))

		got, _ := s.repeat(t, job{ranks: 2, preload: both, env: onCPU}, gaining)
		assert.Regexp(t, "^S+E+$", got[0].paths)
	}
}
