package compat

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

// runExample builds the Go example in a directory on the working tree, and
// returns what it prints.
func runExample(t *testing.T, dir string) string {
	if filepath.Base(dir) != "empi" {
		return stdout(t, dir, nil, testenv.Build(t, dir))
	}
	// This one borrows the module of today's example, which requires empi.
	mpirun := testenv.OpenMPI(t)
	if testenv.Command(t, nil, "pkg-config", "--exists", "ompi").Run() != nil {
		testenv.Missing(t, "Open MPI's headers and pkg-config, to build empi")
	}
	module := filepath.Join(testenv.Root(t), "examples/empi")
	program := filepath.Join(t.TempDir(), "empi")
	testenv.Run(t, "go", "build", "-C", module, "-tags", "mpi", "-o", program, filepath.Join(dir, "main.go"))
	out, err := mpirun.Command(t, 4, nil, program).Output()
	require.NoError(t, err)
	inAnyOrder := strings.Lines(string(out)) // since several ranks print
	return strings.Join(slices.Sorted(inAnyOrder), "")
}

func recordExamples(t *testing.T, r release) {
	sources, err := filepath.Glob(filepath.Join(testenv.Root(t), "examples/*/*.go"))
	require.NoError(t, err)
	for _, source := range sources {
		if !strings.HasSuffix(source, "_test.go") {
			example := filepath.Base(filepath.Dir(source))
			write(t, r.path("examples", example, filepath.Base(source)), read(t, source))
		}
	}
	for _, dir := range r.glob(t, "examples/*") {
		write(t, filepath.Join(dir, "output.txt"), runExample(t, dir))
	}
}

var number = regexp.MustCompile(`[-+]?\d+(\.\d+)?`)

func numbersIn(t *testing.T, text string) []float64 {
	var numbers []float64
	for _, digits := range number.FindAllString(text, -1) {
		x, err := strconv.ParseFloat(digits, 64)
		require.NoError(t, err)
		numbers = append(numbers, x)
	}
	return numbers
}

func checkExamples(t *testing.T, r release) {
	const rounding = 2e-6 // of the last digit printed, since another plan may sum in another order
	for _, dir := range r.glob(t, "examples/*") {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			want := read(t, filepath.Join(dir, "output.txt"))
			got := runExample(t, dir)
			require.Equal(t, number.ReplaceAllString(want, "#"), number.ReplaceAllString(got, "#"))
			assert.InDeltaSlice(t, numbersIn(t, want), numbersIn(t, got), rounding)
		})
	}
}
