//go:build vendors

package capi

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

// onMKL builds a program on Intel MPI and MKL's ScaLAPACK, whose interface is
// "lp64" or "ilp64". It takes mpi.h from MPICH, which has the same ABI.
func onMKL(t *testing.T, source, width string) string {
	lib := filepath.Join(testenv.VendorPrefix(t, "intel"), "lib")
	program := filepath.Join(t.TempDir(), "program")
	argv := []string{"cc", "-O1", "-fopenmp", "-DSTOCK", "-rdynamic", "-o", program, source, "-L" + lib, "-Wl,-rpath," + lib + ",--no-as-needed"}
	argv = append(argv, strings.Fields(testenv.Run(t, "pkg-config", "--cflags-only-I", "mpich"))...)
	for _, part := range []string{"scalapack_", "blacs_intelmpi_", "intel_"} {
		argv = append(argv, "-lmkl_"+part+width)
	}
	testenv.Run(t, append(argv, "-lmkl_gnu_thread", "-lmkl_core", "-lmpi", "-ldl", "-lm")...)
	return program
}

func TestVendorScaLAPACK(t *testing.T) {
	s := site{Launcher: testenv.IntelMPI(t)}
	const yields = " I_MPI_THREAD_YIELD=1 I_MPI_SPIN_COUNT=1 I_MPI_PIN=off"
	on := func(ranks int, env string) job { return job{ranks: ranks, preload: dropIn(t), env: env + yields} }

	t.Run("products", func(t *testing.T) {
		program := onMKL(t, products, "lp64")
		requireEngine(t, s.run(t, on(16, takeAll), program, "layouts"), 66)
		assert.Contains(t, s.run(t, on(4, keepAll+showPlans), program, "small"), `device="MKL`)
	})
	t.Run("hosts", func(t *testing.T) {
		program := onMKL(t, "testdata/host.c", "lp64")
		for _, scenario := range []string{"late-handlers", "awaited-signals", "signal-while-waiting", "state", "crossing"} {
			assert.NotContains(t, s.run(t, on(2, keepAll), program, scenario), fallsBack, scenario)
		}
		assert.Contains(t, s.run(t, on(1, keepAll), program, "fork"), "the child ended with 0")
	})
	t.Run("64-bit integers", func(t *testing.T) {
		program := onMKL(t, "testdata/mkl_wide.c", "ilp64")
		for _, n := range []string{"500", "1700"} {
			out := s.run(t, on(2, ""), program, n)
			assert.Equal(t, 2, strings.Count(out, "0 wrong elements"), out)
			assert.Equal(t, 1, strings.Count(out, fallsBack+": this ScaLAPACK has 64-bit integers"), out)
		}
	})
}
