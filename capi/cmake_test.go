package capi

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

// prefixed is a program that calls cosma_pdgemm and cosma_pzgemm as CP2K does.
const prefixed = "testdata/prefixed.f90"

func TestACMakeProjectBuildsAndRuns(t *testing.T) {
	s := openMPISite(t)
	cmake := testenv.Program(t, "cmake")
	first := t.TempDir()
	installInto(t, first, withCOSMAPackage)
	prefix := filepath.Join(t.TempDir(), "moved")
	require.NoError(t, os.Rename(first, prefix))

	dir := t.TempDir()
	testenv.Run(t, cmake, "-S", "testdata/cmake/consumer", "-B", dir, "-DCMAKE_PREFIX_PATH="+prefix, "-DSCALAPACK="+s.ScaLAPACK(t),
		"-DCMAKE_C_COMPILER="+s.Compiler(t, "mpicc"), "-DCMAKE_Fortran_COMPILER="+s.Compiler(t, "mpif90"))
	testenv.Run(t, cmake, "--build", dir)

	kept := job{ranks: 2, env: "COSMA_DIM_THRESHOLD=0 COSMA_LOG=1"}
	for program, calls := range map[string]int{"prefixed": 2, "pblas": 1, "pxgemm": 1, "cosma": 0, "c": 0} {
		out := s.run(t, kept, filepath.Join(dir, program))
		assert.Contains(t, out, " 0 wrong elements", program)
		assert.Equal(t, calls, strings.Count(out, "GEMM path=engine"), out)
	}

	// By default such small products go to ScaLAPACK.
	out := s.run(t, job{ranks: 2, env: "COSMA_LOG=1"}, filepath.Join(dir, "prefixed"), "spoil")
	assert.Contains(t, out, "found 2 wrong elements")
	assert.Equal(t, 2, strings.Count(out, "GEMM path=scalapack"), out)
}

func TestCMakeFindsOnlyWhatIsInstalled(t *testing.T) {
	t.Parallel()
	cmake := testenv.Program(t, "cmake")
	prefix := prefixWith(t, strangers("lib/libcosma.so"))
	installInto(t, prefix)
	const found, wrongVersion = "", "compatible with requested version"
	for request, complaint := range map[string]string{
		"gocosma;0.1;COMPONENTS;c;pblas;pxgemm": found,
		"gocosma;COMPONENTS;cosma":              "has no component cosma",
		"gocosma;99":                            wrongVersion,
		"gocosma;0.0.1...<0.1":                  wrongVersion,
		"cosma":                                 "Could not find a package configuration file",
	} {
		cmd := testenv.Command(t, nil, cmake, "-S", "testdata/cmake/finder", "-B", t.TempDir(), "-DPREFIX="+prefix, "-DREQUEST="+request)
		out, err := cmd.CombinedOutput()
		assert.Equal(t, complaint == found, err == nil, "%s: %s", request, out)
		assert.Contains(t, strings.Join(strings.Fields(string(out)), " "), complaint, request)
	}
}
