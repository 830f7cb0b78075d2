package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

// routineCalls has each routine, and each way to lay its matrices out natively.
var routineCalls = []string{
	"--routine symm -m 61 -n 43 --beta 2",
	"--routine HEMM -m 61 -n 43 -t zfloat --side R --uplo U --alpha 1+2i",
	"--routine syrk -n 57 -k 70 -t zdouble --transpose T --beta 2i",
	"--routine herk -n 57 -k 30 -t zdouble --uplo upper --beta -1",
	"--routine syr2k -n 57 -k 30 -t float --alpha 0.5",
	"--routine her2k -n 57 -k 70 -t zdouble --transpose c --alpha 1-2i --beta 1",
	"--routine trmm -m 61 -n 43 -t zdouble --side right --transpose C --diag non-unit",
	"--routine trsm -m 61 -n 43 -t float --uplo upper --diag unit --alpha -3",
}

var routineLayouts = []string{" --ranks 3", " --ranks 4 -p 2,2 --block_a 8"}

func TestRoutines(t *testing.T) {
	for _, flags := range routineCalls {
		for _, layout := range routineLayouts {
			alone(t, flags+layout+" --test --json").correct()
		}
	}
	for _, flags := range []string{
		"--routine trsm -m 700 -n 300 --ranks 4 --transpose T",
		"--routine trsm -m 600 -n 600 --ranks 4 -p 2,2 --block_a 20 --block_b 20 --memory 2MiB -r 1", // too little for three matrices
		"--routine herk -n 20 -k 0 -t zfloat --beta 1 --ranks 2",
		"--routine her2k -n 20 -k 5 -t zfloat --alpha 0 --beta 2 --ranks 2",
		"--routine hemm -m 20 -n 30 --backend gonum",
		"--routine trsm -m 20 -n 30 --alpha 0",
		"--routine trmm -m 0 --ranks 2", "--routine symm -m 5 -n 0 --side right -p 1,2 --ranks 2",
	} {
		alone(t, flags+" --test --json").correct()
	}
}

func TestARoutineOnMPI(t *testing.T) {
	onBothMPIs(t, func(t *testing.T, l testenv.Launcher) {
		r := launch(t, l, 2, "--routine trsm -m 300 -n 200 -t zdouble --side right --test --json").correct()
		assert.Equal(t, 2, r.Ranks)
	})
}

func TestGPURoutines(t *testing.T) {
	gputest.Real(t)
	for _, flags := range routineCalls {
		for _, place := range []string{" --ranks 3 --backend gpu", " --on_device", " --ranks 4 -p 2,2 --block_a 8 --on_device"} {
			assert.Equal(t, "gpu", alone(t, flags+place+" --test --json").correct().Backend)
		}
	}
}

func TestRepetitionsStartFromTheSameB(t *testing.T) {
	// Runs on each other's results would soon give this BLAS an infinite B.
	const flags = "--routine trmm -m 8 -n 4 --alpha 1e200 -r 3 --json"
	assert.Len(t, alone(t, flags, faulty(t, "none", "")...).report().Times, 3)
}

func TestTheReportOfARoutine(t *testing.T) {
	text := alone(t, "--routine trsm -m 30 -n 20 --side right --block_b 4 --test").text()
	assert.Regexp(t, `^Routine +trsm, double, m 30, n 20, right, lower, nonunit, N, alpha 1\n`, text)
	assert.Regexp(t, `blocks A 128×128, B 4×4\n`, text)
	assert.Regexp(t, `(?s)Back end +\w+.*COSMA TIMES.*Check +passed`, text)
	assert.NotContains(t, text, "Plan")

	var object map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(alone(t, "--routine syrk -n 30 -k 20 --json").text()), &object))
	assert.Equal(t, `"syrk"`, string(object["routine"]))
	assert.Equal(t, `"lower"`, string(object["uplo"]))
	for _, key := range strings.Fields("side diag grid steps ranks_used memory_per_rank_bytes") {
		assert.NotContains(t, object, key)
	}
	assert.NotRegexp(t, `"(routine|uplo)"`, alone(t, "--routine gemm -m 5 -n 5 -k 5 --json").text())
}

func TestTheRateCountsTheRoutinesOwnArithmetic(t *testing.T) {
	for flags, flops := range map[string]float64{
		"symm -m 30 -n 20":              2 * 30 * 30 * 20,
		"symm -m 30 -n 20 --side right": 2 * 30 * 20 * 20,
		"herk -n 30 -k 20 -t zfloat":    4 * 30 * 31 * 20,
		"syr2k -n 30 -k 20":             2 * 30 * 31 * 20,
		"trsm -m 30 -n 20":              30 * 30 * 20,
		"trmm -m 30 -n 20 --side right": 30 * 20 * 20,
	} {
		r := alone(t, "--json --routine "+flags).report()
		assert.InEpsilon(t, flops, r.GFLOPS*slices.Min(r.Times)*1e6, 1e-9, flags)
	}
}

func TestAWrongRoutineFails(t *testing.T) {
	const flags = "--routine syr2k -n 60 -k 40 --ranks 2 --test"
	alone(t, flags+" --json", faulty(t, "none", "")...).correct()
	assert.Contains(t, alone(t, flags, faulty(t, "wrong", "")...).fails("wrong result: C(").stdout, "FAILED")
	alone(t, "--routine trmm -m 8 -n 4 --test", faulty(t, "none", "")...).fails("wrong result: B(") // its dtrmm ignores A
}

func TestFlagsThatDoNotSuitTheRoutine(t *testing.T) {
	for flags, words := range map[string]string{
		"--routine gemv":                         "want one of gemm, symm",
		"--side left":                            "--side does not apply to --routine gemm",
		"--uplo lower":                           "--uplo does not apply",
		"--transpose T":                          "a letter for A and one for B",
		"--routine symm --side up":               "want left or right",
		"--routine symm -k 5":                    "its sizes are -m and -n",
		"--routine symm --transpose T":           "transposes neither",
		"--routine syrk -m 5":                    "its sizes are -n",
		"--routine syrk --diag unit":             "only trmm and trsm",
		"--routine syrk --block_b 4":             "it has no B",
		"--routine syrk -t zfloat --transpose C": "wants N or T",
		"--routine herk -t zfloat --transpose T": "wants N or C",
		"--routine herk -t zfloat --alpha 1i":    "wants a real number",
		"--routine her2k -t zfloat --beta 1i":    "wants a real number",
		"--routine trsm --transpose TN":          "wants one letter",
		"--routine trsm --beta 1":                "it has no C",
		"--routine trsm --plan":                  "many products",
		"--routine trsm --a a.npy --b b.npy":     "only gemm reads and writes files",
	} {
		_, err := parseFlags(strings.Fields(flags))
		assert.ErrorContains(t, err, words, flags)
		assert.Equal(t, badUsage, status(err), flags)
	}
}
