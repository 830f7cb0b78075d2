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
)

const takeAll = "COSMA_DIM_THRESHOLD=0 COSMA_LOG=1"

// awkwardInput returns a directory with our own input for the tester of a type.
// The single-precision testers get the problems of the double-precision ones.
func awkwardInput(t *testing.T, letter string) string {
	double := map[string]string{"S": "PD", "D": "PD", "C": "PZ", "Z": "PZ"}[letter]
	data, err := os.ReadFile("testdata/" + double + "BLAS3TST.dat")
	require.NoError(t, err)
	dir, input := t.TempDir(), strings.ReplaceAll(string(data), "\n"+double, "\nP"+letter)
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

func TestPBLASTesters(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		for letter, awkwardPasses := range map[string]int{"S": 67, "D": 67, "C": 69, "Z": 69} {
			tester := filepath.Join(s.testers, "PBLAS", strings.ToLower(letter)+"pb3tst")
			netlibInput := t.TempDir()
			copyFile(t, filepath.Join(s.testers, "PBLAS", "P"+letter+"BLAS3TST.dat"), netlibInput)
			for name, input := range map[string]struct {
				dir           string
				ranks, passes int
			}{"Netlib": {netlibInput, 4, 16}, "awkward": {awkwardInput(t, letter), 6, awkwardPasses}} {
				t.Run(letter+"/"+name, func(t *testing.T) {
					out := s.run(t, job{input.ranks, dropIn(t), "", input.dir}, tester)
					checkSummary(t, out, letter, input.passes)

					out = s.run(t, job{input.ranks, dropIn(t), takeAll, input.dir}, tester)
					checkSummary(t, out, letter, input.passes)
					requireEngine(t, out, input.passes)
				})
			}
		}
	})
}

func TestDrivers(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		// Netlib's Cholesky and QR never call p?gemm, so these two only show that the drop-in does no harm.
		for _, driver := range []struct {
			name, input string
			leastCalls  int
		}{{"xdlu", "LU", 50}, {"xzllt", "LLT", 0}, {"xdinv", "INV", 50}, {"xzqr", "QR", 0}, {"xdls", "LS", 50}, {"xzlu", "LU", 50}} {
			t.Run(driver.name, func(t *testing.T) {
				dir := t.TempDir()
				copyFile(t, filepath.Join(s.testers, driver.input+".dat"), dir)
				out := s.run(t, job{4, dropIn(t), takeAll, dir}, filepath.Join(s.testers, driver.name))
				assert.Regexp(t, `[1-9]\d* tests completed and passed.*\s+0 tests completed and failed`, tail(out))
				requireEngine(t, out, driver.leastCalls)
			})
		}
	})
}
