package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

const everyRoutine = "--routines symm,hemm,syrk,herk,syr2k,her2k,trmm,trsm --time 0s --reps 1 "

func TestEveryRoutineBesideScaLAPACK(t *testing.T) {
	for flavor, flags := range map[string]string{
		"openmpi": "--types double,zfloat --layouts native,block-cyclic",
		"mpich":   "--types float,zdouble --layouts block-cyclic --sides right --uplos upper --diags unit --transposes C --betas -0.5",
	} {
		t.Run(flavor, func(t *testing.T) {
			cmd, path := command(t, everyRoutine+"--shapes 70x45x33 --block 8 "+flags, mpiLauncher(t, flavor))
			if strings.Contains(testenv.Output(t, cmd), "no ScaLAPACK") {
				testenv.Missing(t, "ScaLAPACK for "+flavor)
			}
			speedUps := 0
			for _, row := range read(t, path) {
				if row.Name != job.Floor {
					assert.Equal(t, job.Correct, row.Status, "%v, %v: %s", row.Product, row.Entry, row.Note)
					assert.Positive(t, row.OverFloor)
				}
				if row.SpeedUp > 0 {
					speedUps++
				}
			}
			assert.Equal(t, 5+8, speedUps, "five real routines, and eight complex ones")
		})
	}
}

func TestGPURoutines(t *testing.T) {
	gputest.Real(t)
	cmd, path := command(t, everyRoutine+"--launcher none --backends gpu --shapes 700x450x330 --types double,zfloat --ranks 1,2"+
		" --layouts native,block-cyclic --variants default,resident")
	testenv.Output(t, cmd)
	assert.Equal(t, map[string]job.Status{
		"floor":          job.Unchecked,
		"gocosma native": job.Correct, "gocosma native resident": job.Correct,
		"gocosma block-cyclic": job.Correct, "gocosma block-cyclic resident": job.Correct,
	}, outcomes(t, read(t, path)))
}

func TestSavedRoutinesKeepTheirFlagsAndRates(t *testing.T) {
	cmd, path := command(t, "--launcher none --backends gonum --routines gemm,syrk,trsm --sides right --transposes T"+
		" --shapes 30x20x10 --variants pageable --ranks 2 --time 0s --reps 1")
	measured := testenv.Output(t, cmd)
	flops := map[string]float64{}
	for _, row := range read(t, path) {
		if row.Name == job.Ours {
			flops[row.Transpose+" "+row.Form()] = row.GFlops * row.Median * 1e6
		}
	}
	assert.InDeltaMapValues(t, map[string]float64{
		"NN ":                           2 * 30 * 20 * 10,
		"TN syrk lower T":               20 * 21 * 10,
		"NT trsm right lower nonunit T": 30 * 20 * 20,
	}, flops, 1e-6)

	var again strings.Builder
	plot, csv := filepath.Join(t.TempDir(), "plot.svg"), filepath.Join(t.TempDir(), "rows.csv")
	require.NoError(t, run(t.Context(), []string{"--from", path, "--scaling", "strong", "--plot", plot, "--csv", csv}, &again, io.Discard))
	for line := range strings.Lines(again.String()) {
		assert.Contains(t, measured, line)
	}
	for file, want := range map[string]string{plot: "30x20x20 trsm right lower nonunit T", csv: ",trsm,right,lower,nonunit,T,"} {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Contains(t, string(content), want)
	}
}

func TestARoutineTakesOnlyItsOwnLists(t *testing.T) {
	var out strings.Builder
	arguments := "--routines gemm,symm,hemm,syrk,trsm --shapes 3x4x5 --sides l,r --transposes NT,T,C --betas 2 --list"
	require.NoError(t, run(t.Context(), strings.Fields(arguments), &out, io.Discard))
	assert.Equal(t, `cpu double 3x4x5 NT beta=2 ranks=2: gocosma native, cosma native
cpu double 3x4x3 symm left lower beta=2 ranks=2: gocosma native
cpu double 3x4x4 symm right lower beta=2 ranks=2: gocosma native
cpu double 4x4x5 syrk lower T beta=2 ranks=2: gocosma native
cpu double 3x4x3 trsm left lower nonunit T ranks=2: gocosma native
cpu double 3x4x4 trsm right lower nonunit T ranks=2: gocosma native
`, out.String())
}

func TestListsThatSuitNoRoutine(t *testing.T) {
	for arguments, want := range map[string]string{
		"--routines gemv":                 "want one of gemm, symm",
		"--routines syrk --sides right":   "--sides needs",
		"--uplos upper":                   "--uplos needs",
		"--routines symm --diags unit":    "--diags needs",
		"--routines trsm --betas 1":       "overwrite B",
		"--transposes T":                  "a letter for A and one for B",
		"--routines trsm --transposes TN": "only gemm takes two letters",
		"--routines trsm --model":         "take only gemm",
		"--suite routines --simulate":     "take only gemm",
	} {
		assert.ErrorContains(t, run(t.Context(), strings.Fields(arguments), io.Discard, io.Discard), want, arguments)
	}
}
