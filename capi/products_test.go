package capi

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

const products = "testdata/products.c"

var stock = []string{"-DSTOCK", "-rdynamic"}

// This tests the tests: none of our code runs in it.
func TestTheCheckerAcceptsScaLAPACKsResultsAndNoOthers(t *testing.T) {
	s := openMPISite(t)
	plain := s.compile(t, products, stock, s.scalapack(t))
	assert.NotContains(t, s.run(t, job{ranks: 16}, plain, "layouts"), "FAILED")
	for _, mistake := range []string{"nan", "1"} {
		assert.Contains(t, s.fail(t, job{ranks: 4}, plain, "small", mistake), "FAILED")
	}
}

func TestProducts(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		plain := s.compile(t, products, stock, s.scalapack(t))
		linked := s.compile(t, products, []string{"-rdynamic"}, testenv.PkgConfig(t, "cosma_pxgemm"), s.scalapack(t))
		prefixed := s.compile(t, products, []string{"-DPREFIXED"}, testenv.PkgConfig(t, "cosma"), s.scalapack(t))

		t.Run("linked ahead", func(t *testing.T) {
			requireEngine(t, s.run(t, job{ranks: 16, env: takeAll}, linked, "layouts"), 66)
			requireEngine(t, s.run(t, job{ranks: 4, env: takeAll}, linked, "repetition"), 160)
		})
		t.Run("prefixed", func(t *testing.T) {
			requireEngine(t, s.run(t, job{ranks: 16, env: "COSMA_LOG=1"}, prefixed, "layouts"), 66)
			assert.Regexp(t, "cosma: PDGEMM: .*overlap", s.fail(t, job{ranks: 4}, prefixed, "overlap"))
		})
		t.Run("the host keeps its handlers", func(t *testing.T) {
			requireEngine(t, s.run(t, job{ranks: 4}, linked, "host"), 1)
		})
		t.Run("threshold", func(t *testing.T) {
			for threshold, path := range map[string]string{"": "scalapack", "11": "scalapack", "10": "engine"} {
				out := s.run(t, job{ranks: 4, preload: dropIn(t), env: "COSMA_LOG=1 COSMA_DIM_THRESHOLD=" + threshold}, plain, "small")
				assert.Equal(t, 1, strings.Count(out, "path="+path), out)
				assert.Equal(t, path == "engine", strings.Contains(out, "Go is loaded"), out)
			}
		})
		t.Run("a large call is kept unless the engine is slow", func(t *testing.T) {
			requireEngine(t, s.run(t, job{ranks: 1, env: "COSMA_LOG=1"}, linked, "large"), 1)
			assert.Contains(t, s.run(t, job{ranks: 1, env: "COSMA_BACKEND=gonum"}, linked, "large"), "goes to ScaLAPACK: there is no GPU and no optimised BLAS")
		})
		t.Run("an illegal argument", func(t *testing.T) {
			out := s.fail(t, job{ranks: 4, env: takeAll}, linked, "outside")
			assert.Contains(t, out, "PBLAS ERROR 'B: the addressed rows end outside")
		})
		t.Run("failures go to ScaLAPACK", func(t *testing.T) { testFallbacks(t, s, plain) })
	})
}

func testFallbacks(t *testing.T, s site, plain string) {
	alone := t.TempDir()
	copyFile(t, dropIn(t), alone)
	alone = filepath.Join(alone, "libcosma_pxgemm.so")
	for want, j := range map[string]job{
		`COSMA_DIM_THRESHOLD="many"`: {preload: dropIn(t), env: "COSMA_DIM_THRESHOLD=many"},
		`COSMA_CPU_MAX_MEMORY|cap`:   {preload: dropIn(t), env: "COSMA_DIM_THRESHOLD=0 COSMA_CPU_MAX_MEMORY=100B"},
		`COSMA_MPI_LIB names`:        {preload: dropIn(t), env: "COSMA_DIM_THRESHOLD=0 COSMA_MPI_LIB=libother.so"},
		`cannot load the engine`:     {preload: alone, env: "COSMA_DIM_THRESHOLD=0"},
	} {
		j.ranks = 4
		j.env += " COSMA_LOG=1"
		out := s.run(t, j, plain, "small")
		assert.Regexp(t, "PZGEMM goes to ScaLAPACK: .*("+want+")", out)
		assert.Contains(t, out, "path=fallback")
	}
	out := s.run(t, job{ranks: 3, preload: dropIn(t), env: takeAll}, plain, "small", ":", "-n", "1", "env", "LD_PRELOAD="+alone, plain, "small")
	assert.Contains(t, out, "path=fallback", "one rank lacks the engine")
}

func TestStaticScaLAPACK(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		dir := t.TempDir()
		archive := []string{filepath.Join(dir, "libscalapack.a")}
		for _, member := range []string{"1", "2", "3"} {
			object := filepath.Join(dir, member+".o")
			testenv.Run(t, s.Compiler(t, "mpicc"), "-c", "-DMEMBER="+member, "-o", object, "testdata/blacs.c")
			testenv.Run(t, "ar", "rs", archive[0], object)
		}
		program := s.compile(t, products, testenv.PkgConfig(t, "cosma_pxgemm"), archive)
		requireEngine(t, s.run(t, job{ranks: 4, env: "COSMA_LOG=1"}, program, "small"), 1)
		assert.Contains(t, s.fail(t, job{ranks: 4}, program, "outside"), "PDGEMM: parameter number 12 had an illegal value")
		assert.Contains(t, s.fail(t, job{ranks: 4, env: "COSMA_BACKEND=abacus"}, program, "small"), `cosma: PZGEMM: COSMA_BACKEND="abacus"`)

		prefixed := s.compile(t, products, []string{"-DPREFIXED"}, testenv.PkgConfig(t, "cosma"), archive)
		requireEngine(t, s.run(t, job{ranks: 4, env: "COSMA_LOG=1"}, prefixed, "small"), 1)
	})
}

func TestScaLAPACKLoadedByAnInterpreter(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		interpreter := filepath.Join(t.TempDir(), "interpreter")
		testenv.Run(t, "cc", "-o", interpreter, "testdata/interpreter.c", "-ldl")
		module := s.compile(t, products, stock, []string{"-shared", "-fPIC"}, s.scalapack(t))
		assert.Contains(t, s.run(t, job{ranks: 4, preload: dropIn(t), env: "COSMA_LOG=1"}, interpreter, module, "small"), "path=scalapack")
		requireEngine(t, s.run(t, job{ranks: 4, preload: dropIn(t), env: takeAll}, interpreter, module, "small"), 1)
	})
}

func TestTheMiniappReplaysALoggedCall(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		log := s.run(t, job{ranks: 4, preload: dropIn(t), env: "COSMA_LOG=1"}, s.compile(t, products, stock, s.scalapack(t)), "small")
		assert.Regexp(t, `cosma: PZGEMM path=scalapack ms=\S+ a=\(2,3\) b=\(4,5\) c=\(6,7\) replay: `, log)
		_, flags, _ := strings.Cut(log, "replay: ")
		flags, _, _ = strings.Cut(flags, "\n")
		require.Equal(t, "-m 30 -n 20 -k 10 --type zdouble --transpose NC --alpha=1-2i --beta=0.5+0i --block_a 4,4 --block_b 4,4 --block_c 4,4 -p 2,2", flags)
		out := s.run(t, job{ranks: 4}, append([]string{testenv.Build(t, "../miniapp"), "--test", "--json"}, strings.Fields(flags)...)...)
		assert.Regexp(t, `"correct": ?true`, out)
	})
}

func TestMultiplyUsingLayout(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		program := s.compile(t, "testdata/grids.c", testenv.PkgConfig(t, "cosma"))
		assert.Equal(t, 4, strings.Count(s.run(t, job{ranks: 4}, program), "0 wrong"))
		for mistake, want := range map[string]string{
			"missing": `rank 1: layout of B: block \(0, 0\) is this rank's`,
			"owner":   `layout of C: block \(1, 1\) has owner 3`,
			"shape":   `6.7`,
			"letter":  `'X' is not N, T or C`,
			"early":   `MPI is not initialised`,
			"late":    `MPI is already finalised`,
		} {
			assert.Regexp(t, "cosma: [sd]multiply_using_layout: .*"+want, s.fail(t, job{ranks: 4}, program, mistake))
		}
	})
}
