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

// awkwardInput returns a directory with our own input for the tester of a type.
// The single-precision testers get the problems of the double-precision ones.
func awkwardInput(t *testing.T, letter string) string {
	double := map[string]string{"S": "PD", "D": "PD", "C": "PZ", "Z": "PZ"}[letter]
	data, err := os.ReadFile("testdata/" + double + "BLAS3TST.dat")
	require.NoError(t, err)
	dir := t.TempDir()
	input := strings.ReplaceAll(string(data), "\n"+double, "\nP"+letter)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "P"+letter+"BLAS3TST.dat"), []byte(input), 0o644))
	return dir
}

// checkSummary requires the given number of passes for p?gemm, and no failure of any routine.
func checkSummary(t *testing.T, out, letter string, passes int) {
	t.Helper()
	assert.Regexp(t, `\|  P`+letter+`GEMM +\d+ +`+strconv.Itoa(passes)+` +0 `, tail(out))
	for _, row := range regexp.MustCompile(`\|  P\w+ +\d+ +\d+ +(\d+)`).FindAllStringSubmatch(out, -1) {
		assert.Equal(t, "0", row[1], row[0])
	}
	assert.Contains(t, out, "Error-exit tests completed")
	// The tester flags an error exit that is wrong or missing, but does not count it.
	assert.Empty(t, regexp.MustCompile(`.*\*\*\* ERROR.*`).FindAllString(out, 5))
}

// netlib returns the path of one of Netlib's test programs or inputs.
func (s site) netlib(t *testing.T, name string) string {
	found, _ := filepath.Glob("/usr/lib/*/scalapack/" + s.Flavor + "-tests")
	if found == nil {
		testenv.Missing(t, "Debian's scalapack-mpi-test")
	}
	return filepath.Join(found[0], name)
}

// netlibInput returns a directory with a copy of one of Netlib's inputs.
func (s site) netlibInput(t *testing.T, name string) string {
	dir := t.TempDir()
	copyFile(t, s.netlib(t, name), dir)
	return dir
}

// A tester is Netlib's test of the level 3 PBLAS for one type.
type tester struct {
	letter        string
	awkwardPasses int // of p?gemm, on our input
}

var testers = []tester{
	{letter: "S", awkwardPasses: 67},
	{letter: "D", awkwardPasses: 67},
	{letter: "C", awkwardPasses: 69},
	{letter: "Z", awkwardPasses: 69},
}

// netlibPasses is the number of products in Netlib's own input.
const netlibPasses = 16

func (r tester) program() string { return "PBLAS/" + strings.ToLower(r.letter) + "pb3tst" }
func (r tester) input() string   { return "PBLAS/P" + r.letter + "BLAS3TST.dat" }

func TestPBLASTesters(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		for _, r := range testers {
			check := func(t *testing.T, ranks int, dir string, passes int) {
				out := s.run(t, job{ranks: ranks, preload: dropIn(t), env: takeAll, dir: dir}, s.netlib(t, r.program()))
				checkSummary(t, out, r.letter, passes)
				requireEngine(t, out, passes)
			}
			t.Run(r.letter+"/Netlib", func(t *testing.T) { check(t, 4, s.netlibInput(t, r.input()), netlibPasses) })
			t.Run(r.letter+"/awkward", func(t *testing.T) { check(t, 6, awkwardInput(t, r.letter), r.awkwardPasses) })
		}
	})
}

// By default the drop-in hands on all of the testers' calls, the illegal ones too.
// It then calls no MPI, and reads no more than the sizes and the grid.
func TestPBLASTestersPassThrough(t *testing.T) {
	s := openMPISite(t)
	for _, r := range testers {
		t.Run(r.letter, func(t *testing.T) {
			j := job{ranks: 4, preload: dropIn(t), dir: s.netlibInput(t, r.input())}
			checkSummary(t, s.run(t, j, s.netlib(t, r.program())), r.letter, netlibPasses)
		})
	}
}

// TestDrivers runs factorisations that call p?gemm. Netlib's Cholesky and QR do not.
func TestDrivers(t *testing.T) {
	const leastCalls = 50
	inputs := map[string]string{"xdlu": "LU.dat", "xzlu": "LU.dat", "xdinv": "INV.dat", "xdls": "LS.dat"}
	eachSite(t, func(t *testing.T, s site) {
		for driver, input := range inputs {
			t.Run(driver, func(t *testing.T) {
				j := job{ranks: 4, preload: dropIn(t), env: takeAll, dir: s.netlibInput(t, input)}
				out := s.run(t, j, s.netlib(t, driver))
				assert.Regexp(t, `[1-9]\d* tests completed and passed.*\s+0 tests completed and failed`, tail(out))
				requireEngine(t, out, leastCalls)
			})
		}
	})
}
