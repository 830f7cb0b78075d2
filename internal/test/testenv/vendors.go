package testenv

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// VendorPrefix returns the installation named "intel", "mvapich" or "cosma" in the
// directory that GOCOSMA_TEST_VENDORS names. Only tests that are asked for by a
// build tag need one, so its absence fails the test.
func VendorPrefix(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("GOCOSMA_TEST_VENDORS")
	require.NotEmpty(t, dir, "GOCOSMA_TEST_VENDORS must name the directory that holds %s", name)
	prefix, err := filepath.Abs(filepath.Join(dir, name))
	require.NoError(t, err)
	prefix, err = filepath.EvalSymlinks(prefix)
	require.NoError(t, err)
	return prefix
}

// IntelMPI returns Intel MPI's mpiexec, which keeps to shared memory.
func IntelMPI(t testing.TB) Launcher {
	t.Helper()
	return vendorHydra(t, "IntelMPI", "intel", "-genv", "I_MPI_FABRICS", "shm")
}

// MVAPICH returns MVAPICH's mpiexec, which keeps to shared memory.
func MVAPICH(t testing.TB) Launcher {
	t.Helper()
	return vendorHydra(t, "MVAPICH", "mvapich", "-genv", "FI_PROVIDER", "shm")
}

// MPICHOfCOSMA returns the mpiexec that comes with the C++ COSMA, which keeps to shared memory.
func MPICHOfCOSMA(t testing.TB) Launcher {
	t.Helper()
	return vendorHydra(t, "MPICH", "cosma", "-genv", "UCX_TLS", "self,sm")
}

// vendorHydra returns a vendor's mpiexec, which is called by its full path and
// reaches its helpers over loopback.
func vendorHydra(t testing.TB, name, installation string, flags ...string) Launcher {
	t.Helper()
	needCgo(t)
	bin := filepath.Join(VendorPrefix(t, installation), "bin")
	mpiexec := filepath.Join(bin, "mpiexec")
	require.FileExists(t, mpiexec)
	return Launcher{Name: name, Flavor: "mpich", bin: bin, argv: func(ranks string) []string {
		return slices.Concat([]string{mpiexec, "-launcher", "fork", "-localhost", "127.0.0.1", "-hosts", "127.0.0.1"}, flags, []string{"-n", ranks})
	}}
}

// Prefix returns the directory that holds the bin and lib of the launcher's MPI.
func (l Launcher) Prefix() string { return filepath.Dir(l.bin) }
