//go:build vendors

package capi

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

func TestPreloadingTakesTheCallsOfTheCppCOSMA(t *testing.T) {
	s := site{Launcher: testenv.MPICHOfCOSMA(t)}
	lib := filepath.Join(s.Prefix(), "lib")
	program := filepath.Join(t.TempDir(), "program")
	testenv.Run(t, "gfortran", "-o", program, prefixed, "-L"+lib, "-Wl,-rpath,"+lib, "-lcosma_prefixed_pxgemm", "-lscalapack")
	require.Contains(t, testenv.Run(t, "ldd", program), "libcosma.so => "+lib)

	const logged, allKept = "OMP_NUM_THREADS=1 COSMA_LOG=1", " COSMA_DIM_THRESHOLD=0"
	const right = "found 0 wrong elements"
	ours := installedLibrary(t, "libgocosma_pblas.so")

	out := s.run(t, job{ranks: 4, env: logged + allKept}, program)
	assert.Contains(t, out, right, "the C++ COSMA alone")
	assert.NotContains(t, out, "path=")

	out = s.run(t, job{ranks: 4, preload: ours, env: logged + allKept}, program)
	assert.Contains(t, out, right)
	assert.Contains(t, out, "PDGEMM path=engine")
	assert.Contains(t, out, "PZGEMM path=engine")
	requireEngine(t, out, 2)

	out = s.run(t, job{ranks: 4, preload: ours, env: logged}, program)
	assert.Contains(t, out, right)
	assert.Equal(t, 2, strings.Count(out, "GEMM path=scalapack"), "by default, small products are forwarded: %s", out)

	out = s.run(t, job{ranks: 4, preload: ours, env: logged + allKept}, program, "spoil")
	assert.Contains(t, out, "found 2 wrong elements")
}

func TestInstallingBesideTheCppCOSMA(t *testing.T) {
	theirs := tree{}
	installation := testenv.VendorPrefix(t, "cosma")
	for _, pattern := range []string{"lib/libcosma*", "lib/pkgconfig/cosma*", "lib/cmake/cosma/*"} {
		paths, err := filepath.Glob(filepath.Join(installation, pattern))
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			theirs[strings.TrimPrefix(path, installation+"/")] = contentOf(t, path)
		}
	}
	prefix := prefixWith(t, theirs)
	_, err := tryInstall(t, prefix, withCOSMAPackage)
	assert.Error(t, err)
	assert.Contains(t, installInto(t, prefix), "Left alone")

	files := treeOf(t, prefix)
	for _, name := range filesOfOwnName {
		assert.Contains(t, files.names(), name)
		delete(files, name)
	}
	assert.True(t, maps.Equal(theirs, files), "their files have changed")
}
