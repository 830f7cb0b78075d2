package capi

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	withReport  = " COSMA_REPORT=1"
	reportTitle = "cosma: the calls of rank 0 to "
)

// reportIn returns the lines of a job's one report, with single spaces between the words.
func reportIn(t *testing.T, out string) (lines []string) {
	t.Helper()
	require.Equal(t, 1, strings.Count(out, reportTitle), tail(out))
	_, report, _ := strings.Cut(out, reportTitle)
	for line := range strings.Lines(report) {
		if strings.HasPrefix(line, "  ") {
			lines = append(lines, strings.Join(strings.Fields(line), " "))
		}
	}
	return lines
}

func TestTheReportHasTotalsAndShapes(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		repeated := series{size: 128, calls: 12, stockMS: 700, engineMS: 100}
		small := series{size: 8, calls: 5, stockMS: 2}
		_, out := s.repeat(t, job{ranks: 1, preload: pblasDropIn(t), env: onCPU + withReport}, small, repeated)
		assert.Equal(t, []string{
			"routine calls seconds engine calls engine seconds",
			"PZGEMM 17 3.010 9 0.900",
			"all 17 3.010 9 0.900",
			"routine shape grid calls seconds path why forwarded",
			"PZGEMM NN 128x128x128 1x1 3 2.100 scalapack had not yet lost what the engine costs to start",
			"PZGEMM NN 128x128x128 1x1 9 0.900 engine",
			"PZGEMM NN 8x8x8 1x1 5 0.010 scalapack too small to gain",
		}, reportIn(t, out))

		_, out = s.repeat(t, job{ranks: 1, preload: pblasDropIn(t)}, small)
		assert.NotContains(t, out, "cosma: ", "unless it is asked for")
	})
}

func TestTheReportIsShort(t *testing.T) {
	s := openMPISite(t)
	var all []series
	for size := 1; size <= 25; size++ {
		all = append(all, series{size: size, calls: 2, stockMS: size})
	}
	_, out := s.repeat(t, job{ranks: 1, preload: dropIn(t), env: withReport + " COSMA_DIM_THRESHOLD=99"}, all...)
	lines := reportIn(t, out)
	require.Len(t, lines, 25)
	assert.Equal(t, "PZGEMM NN 25x25x25 1x1 2 0.050 scalapack below COSMA_DIM_THRESHOLD", lines[4])
	assert.Equal(t, "the other shapes 10 0.030", lines[24])
}

func TestOnlyTheSelectedRoutinesAreKept(t *testing.T) {
	s := openMPISite(t)
	tr := s.netlibTrial(t, "D")
	for selection, kept := range map[string]string{"none": "", "trsm,Geadd,hemm,gemr2d": "PDTRSM PDGEADD"} {
		out := s.pass(t, tr, pblasDropIn(t), keepAll+withReport+" COSMA_ROUTINES="+selection)
		report := strings.Join(reportIn(t, out), "\n")
		// ScaLAPACK is given the error exits too, so it has more calls than passes.
		for routine, passes := range tr.passes {
			total := `\d\d+ \S+ 0 0.000`
			if strings.Contains(kept, routine) {
				total = fmt.Sprintf(`%d \S+ %d \S+`, passes, passes)
			}
			assert.Regexp(t, "(?m)^"+routine+" "+total+"$", report, selection)
		}
	}
}

func TestScaLAPACKIsTimedWithNothingSelected(t *testing.T) {
	s := openMPISite(t)
	slow := series{size: 128, calls: 10, stockMS: 1000, engineMS: 1}
	_, out := s.repeat(t, job{ranks: 1, preload: pblasDropIn(t), env: withReport + " COSMA_ROUTINES=none"}, slow)
	assert.Contains(t, reportIn(t, out), "PZGEMM NN 128x128x128 1x1 10 10.000 scalapack not in COSMA_ROUTINES")
	assert.NotContains(t, out, "Go is loaded")
}

func TestAMisspeltRoutineIsNamedOnce(t *testing.T) {
	s := openMPISite(t)
	got, out := s.repeat(t, job{ranks: 2, preload: pblasDropIn(t), env: keepAll + " COSMA_ROUTINES=gemm,pdtrsm"}, series{size: 8, calls: 3})
	assert.Equal(t, "SSS", got[0].paths)
	assert.Equal(t, 1, strings.Count(out, fallsBack+`: COSMA_ROUTINES has "pdtrsm": want all, none, or names`), out)
}

func TestTheReportSaysWhatWasEmulated(t *testing.T) {
	s := gpuSite(t)
	lastLine := func(env string) string {
		j := job{ranks: 1, preload: dropIn(t), env: keepAll + withReport + env}
		lines := reportIn(t, s.run(t, j, s.host(t), "cube", "16"))
		return lines[len(lines)-1]
	}
	assert.NotContains(t, lastLine(onCPU), "emulat")
	assert.Equal(t, "emulation on rank 0: nothing emulated: this rank multiplied nothing on a GPU", lastLine(onCPU+" COSMA_EMULATION=on"))
	assert.Equal(t, "emulation on rank 0: 0% emulated; 100% native: emulation would be slower at this size", lastLine(onGPU+mockGPUs(t, 1)+"COSMA_EMULATION=1"))
}
