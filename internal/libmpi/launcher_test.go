package libmpi

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDetectLauncher(t *testing.T) {
	const job, helper = "SLURM_JOB_ID=7 SLURM_NTASKS=4 ", "SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0 PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.0 "
	const step = job + "SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=3 "
	for env, want := range map[string]launcher{
		"":                                      {},
		job:                                     {},
		job + "SLURM_PROCID=0":                  {},
		step + "SLURM_PTY_PORT=4000":            {},
		step:                                    {"srun", unannounced, 3, 4},
		step + "PMI_SIZE=4 PMI_RANK=3 PMI_FD=9": {"srun --mpi=pmi2", pmi, 3, 4},
		step + "PMIX_RANK=3 PMIX_NAMESPACE=slurm.pmix.7.0":                {"srun --mpi=pmix", pmix, 3, 4},
		step + "PMI_SIZE=4 PMI_RANK=3":                                    {"a PMI launcher", pmi, 3, 4},
		job + helper + "OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_RANK=2":    {"Open MPI's mpirun", openRTE, 2, 4},
		job + helper + "MPI_LOCALNRANKS=4 PMI_SIZE=4 PMI_RANK=2 PMI_FD=9": {"MPICH's mpiexec", pmi, 2, 4},
		"PMIX_RANK=5":   {"a PMIx launcher", pmix, 5, 0},
		"PALS_RANKID=5": {"Cray's launcher", pmi, 5, 0},
	} {
		got := detectLauncher(func(name string) string {
			_, rest, _ := strings.Cut(" "+env, " "+name+"=")
			value, _, _ := strings.Cut(rest, " ")
			return value
		})
		assert.Equal(t, want, got, env)
	}
}

func TestCompareRankCounts(t *testing.T) {
	lib := &Library{vendor: "MPICH 4.0", path: "/lib/libmpich.so.12"}
	assert.NoError(t, launcher{}.compare(lib, 1))
	assert.NoError(t, launcher{"srun", pmix, 3, 4}.compare(lib, 4))
	assert.NoError(t, launcher{"prun", pmix, 3, 0}.compare(lib, 4))
	assert.ErrorContains(t, launcher{"srun", pmix, 0, 4}.compare(lib, 1), "srun started 4 ranks, but MPICH 4.0 (/lib/libmpich.so.12) sees 1")
	assert.ErrorContains(t, launcher{"prun", pmix, 3, 0}.compare(lib, 1), "prun started several ranks")
}

func TestVendorOf(t *testing.T) {
	for version, want := range map[string]string{
		"Open MPI v4.1.4, package: Debian OpenMPI, ident: 4.1.4":             "Open MPI 4.1.4",
		"MPICH Version:\t4.0.2\nMPICH Release date:\tThu Apr  7":             "MPICH 4.0.2",
		"MPI VERSION    : CRAY MPICH version 8.1.25.17 (ANL base 3.4a2)\n":   "CRAY MPICH 8.1.25.17",
		"Intel(R) MPI Library 2021.10 for Linux* OS\n":                       "Intel(R) MPI Library 2021.10",
		"MVAPICH2 Version      :\t2.3.7\nMVAPICH2 Release date :\tWed March": "MVAPICH2 2.3.7",
		"Something else\nmore": "Something else",
	} {
		assert.Equal(t, want, vendorOf(version))
	}
}
