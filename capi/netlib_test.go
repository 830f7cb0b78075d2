package capi

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

const takeAll = "COSMA_DIM_THRESHOLD=0 COSMA_LOG=1"

// kit is the directory that "make gpu-kit" has filled, on a machine with neither Go nor ScaLAPACK.
var kit = os.Getenv("GOCOSMA_TEST_KIT")

func pblasDropIn(t *testing.T) string {
	const name = "libgocosma_pblas.so"
	if kit != "" {
		return filepath.Join(kit, name)
	}
	return installedLibrary(t, name)
}

// tripwire returns a library of testdata/tripwire.c.
func tripwire(t *testing.T, flags ...string) string {
	library := filepath.Join(t.TempDir(), "tripwire.so")
	testenv.Run(t, append([]string{testenv.Program(t, "cc"), "-shared", "-fPIC", "-o", library, "testdata/tripwire.c"}, flags...)...)
	return library
}

// withoutScaLAPACK returns the preload with which a job fails if the drop-in forwards any call.
func withoutScaLAPACK(t *testing.T) string { return pblasDropIn(t) + ":" + tripwire(t) }

// callsOn counts the calls of a routine that a log shows on a path.
func callsOn(log, path, routine string) int {
	return strings.Count(log, "cosma: "+routine+" path="+path+" ")
}

// netlib returns the path of one of Netlib's test programs or inputs.
func (s site) netlib(t *testing.T, name string) string {
	if kit != "" {
		return filepath.Join(kit, name)
	}
	found, _ := filepath.Glob("/usr/lib/*/scalapack/" + s.Flavor + "-tests")
	if found == nil {
		testenv.Missing(t, "Debian's scalapack-mpi-test")
	}
	return filepath.Join(found[0], name)
}

// editedInput returns a directory with an input under the given name, in which text has been replaced.
func editedInput(t *testing.T, source, name string, edits *strings.Replacer) string {
	data, err := os.ReadFile(source)
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(edits.Replace(string(data))), 0o644))
	return dir
}

// A tester is Netlib's test of the level 3 PBLAS for the type with this letter.
type tester string

var testers = []tester{"S", "D", "C", "Z"}

func (r tester) program() string { return "PBLAS/" + strings.ToLower(string(r)) + "pb3tst" }
func (r tester) input() string   { return "P" + string(r) + "BLAS3TST.dat" }
func (r tester) isComplex() bool { return r == "C" || r == "Z" }

// passes returns the same number for each of the tester's routines.
func (r tester) passes(count int) map[string]int {
	names := []string{"GEMM", "SYMM", "SYRK", "SYR2K", "TRMM", "TRSM", "GEADD", "TRADD"}
	if r.isComplex() {
		names = append(names, "HEMM", "HERK", "HER2K")
	}
	passes := map[string]int{}
	for _, name := range names {
		passes["P"+string(r)+name] = count
	}
	return passes
}

// A trial is a tester with an input.
type trial struct {
	program string
	ranks   int
	dir     string
	passes  map[string]int // by routine; the tester skips problems that are illegal for it
}

func (s site) netlibTrial(t *testing.T, r tester) trial {
	dir := t.TempDir()
	copyFile(t, s.netlib(t, "PBLAS/"+r.input()), dir)
	return trial{program: s.netlib(t, r.program()), ranks: 4, dir: dir, passes: r.passes(16)}
}

// awkwardTrial has our own input. The single-precision testers get the problems of the double-precision ones.
func (s site) awkwardTrial(t *testing.T, r tester) trial {
	prefix := "P" + string(r)
	double, passes := "PD", r.passes(67)
	if r.isComplex() {
		double, passes = "PZ", r.passes(69)
		passes[prefix+"SYRK"], passes[prefix+"SYR2K"] = 54, 54
		passes[prefix+"HERK"], passes[prefix+"HER2K"] = 38, 38
	}
	dir := editedInput(t, "testdata/"+double+"BLAS3TST.dat", r.input(), strings.NewReplacer("\n"+double, "\n"+prefix))
	return trial{program: s.netlib(t, r.program()), ranks: 6, dir: dir, passes: passes}
}

// summaryRow has a routine, and its numbers of tests, passes and failures.
var summaryRow = regexp.MustCompile(`\|  (P\w+) +\d+ +(\d+) +(\d+)`)

// pass runs a trial, requires the tester to be content with every routine, and returns the output.
func (s site) pass(t *testing.T, tr trial, preload, env string) string {
	t.Helper()
	out := s.run(t, job{ranks: tr.ranks, preload: preload, env: env, dir: tr.dir}, tr.program)
	passes := map[string]int{}
	for _, row := range summaryRow.FindAllStringSubmatch(out, -1) {
		passes[row[1]], _ = strconv.Atoi(row[2])
		assert.Equal(t, "0", row[3], row[0])
	}
	assert.Equal(t, tr.passes, passes, tail(out))
	assert.Contains(t, out, "Error-exit tests completed")
	// The tester flags an error exit that is wrong or missing, but does not count it.
	assert.Empty(t, regexp.MustCompile(`.*\*\*\* ERROR.*`).FindAllString(out, 5))
	return out
}

// passOnEngine is pass, with proof that the engine computed every call of every routine.
func (s site) passOnEngine(t *testing.T, tr trial, env string) string {
	t.Helper()
	out := s.pass(t, tr, withoutScaLAPACK(t), takeAll+env)
	for routine, passes := range tr.passes {
		assert.GreaterOrEqual(t, callsOn(out, "engine", routine), passes, routine)
	}
	return out
}

func TestPBLASTesters(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		for _, r := range testers {
			t.Run(string(r)+"/Netlib", func(t *testing.T) { s.passOnEngine(t, s.netlibTrial(t, r), "") })
			t.Run(string(r)+"/awkward", func(t *testing.T) { s.passOnEngine(t, s.awkwardTrial(t, r), "") })
		}
	})
}

// This tests the tests.
func TestAForwardedCallTripsTheWire(t *testing.T) {
	s := openMPISite(t)
	tr := s.netlibTrial(t, "D")
	j := job{ranks: tr.ranks, preload: withoutScaLAPACK(t), env: takeAll + " COSMA_ROUTINES=gemm", dir: tr.dir}
	assert.Contains(t, s.fail(t, j, tr.program), "tripped on pdsymm")
}

func TestTheOldDropInTakesGemmAlone(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		for _, r := range testers {
			out := s.pass(t, s.netlibTrial(t, r), dropIn(t), takeAll)
			assert.Equal(t, 16, callsOn(out, "engine", "P"+string(r)+"GEMM"))
			assert.Equal(t, 16, strings.Count(out, "cosma: "))
		}
	})
}

// By default the drop-in hands on all of the testers' calls, the illegal ones too.
func TestPBLASTestersPassThrough(t *testing.T) {
	s := openMPISite(t)
	for _, r := range testers {
		t.Run(string(r), func(t *testing.T) {
			out := s.pass(t, s.netlibTrial(t, r), pblasDropIn(t), "COSMA_LOG=1")
			assert.Contains(t, out, "path=scalapack")
			assert.NotContains(t, out, "path=engine")
		})
	}
}

// TestDrivers runs Netlib's tests of LU, Cholesky, inversion and least squares.
func TestDrivers(t *testing.T) {
	drivers := []struct {
		program, input string
		routines       []string // that it must bring to the engine
	}{
		{program: "xdlu", input: "LU.dat", routines: []string{"PDGEMM", "PDTRSM"}},
		{program: "xzlu", input: "LU.dat", routines: []string{"PZGEMM", "PZTRSM"}},
		{program: "xdllt", input: "LLT.dat", routines: []string{"PDSYRK", "PDTRSM"}},
		{program: "xzllt", input: "LLT.dat", routines: []string{"PZHERK", "PZTRSM"}},
		{program: "xdinv", input: "INV.dat", routines: []string{"PDGEMM", "PDSYMM", "PDSYRK", "PDTRMM", "PDTRSM"}},
		{program: "xdls", input: "LS.dat", routines: []string{"PDGEMM", "PDTRSM"}},
	}
	// Condition estimates and refinement would add tens of thousands of solves with one column.
	withoutRefinement := strings.NewReplacer("\nT\t", "\nF\t", "\nT ", "\nF ")
	eachSite(t, func(t *testing.T, s site) {
		for _, d := range drivers {
			t.Run(d.program, func(t *testing.T) {
				dir := editedInput(t, s.netlib(t, d.input), d.input, withoutRefinement)
				out := s.run(t, job{ranks: 4, preload: withoutScaLAPACK(t), env: takeAll, dir: dir}, s.netlib(t, d.program))
				assert.Regexp(t, `[1-9]\d* tests completed and passed.*\s+0 tests completed and failed`, tail(out))
				for _, routine := range d.routines {
					assert.GreaterOrEqual(t, callsOn(out, "engine", routine), 50, routine)
				}
			})
		}
	})
}
