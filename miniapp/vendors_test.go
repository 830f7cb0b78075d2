//go:build vendors

package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

func TestVendorIntelMPI(t *testing.T) {
	l := testenv.IntelMPI(t)
	testVendor(t, l, "Intel(R) MPI Library", "libmpi.so.12")
	d := launch(t, l, 2, "--doctor --json", "I_MPI_OFFLOAD=0").diagnosis()
	assert.False(t, d.GPUAware)
	assert.Contains(t, d.GPUUnaware, "I_MPI_OFFLOAD=1")
}

func TestVendorMVAPICH(t *testing.T) {
	testVendor(t, testenv.MVAPICH(t), "MVAPICH", "libmpi.so.0")
}

// testVendor runs the miniapp with no variable that points to an MPI, under
// three settings of PATH.
func testVendor(t *testing.T, l testenv.Launcher, vendor, file string) {
	library := filepath.Join(l.Prefix(), "lib", file)
	for name, path := range map[string]string{
		"its bin on PATH":          filepath.Join(l.Prefix(), "bin") + ":/usr/bin",
		"the system's MPI on PATH": "/usr/bin",
		"nothing on PATH":          "",
	} {
		t.Run(name, func(t *testing.T) {
			env := append(noMPIHints(), "PATH="+path)
			r := launch(t, l, 4, "-m 746 -n 746 -k 746 --type=zdouble --test --json", append(env, "COSMA_SHARED_MEMORY=OFF")...).correct()
			assert.Equal(t, 4, r.Ranks)
			assert.Contains(t, r.Transport, vendor)

			d := launch(t, l, 2, "--doctor --json", env...).diagnosis()
			assert.Equal(t, 2, d.Ranks)
			assert.Equal(t, library, d.MPIPath)
			assert.Contains(t, d.MPI, vendor)
			assert.Len(t, d.Products, 4)
			assert.Empty(t, d.Problems)
		})
	}
	t.Run("no launcher", func(t *testing.T) {
		env := append(noMPIHints(), "PATH="+filepath.Join(l.Prefix(), "bin"), "I_MPI_FABRICS=shm", "FI_PROVIDER=shm", "UCX_TLS=self,sm")
		assert.Equal(t, library, alone(t, "--doctor --json", env...).diagnosis().MPIPath)
	})
}
