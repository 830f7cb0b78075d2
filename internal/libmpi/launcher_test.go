package libmpi

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// detectIn detects the launcher of an environment like "A=1 B=2".
func detectIn(env string) launcher {
	return detectLauncher(func(name string) string {
		_, rest, _ := strings.Cut(" "+env, " "+name+"=")
		value, _, _ := strings.Cut(rest, " ")
		return value
	})
}

// The variables of a Slurm job, of the step that runs a launcher's proxy, and
// of a step that runs four ranks.
const (
	job   = "SLURM_JOB_ID=7 SLURM_NTASKS=4 "
	proxy = job + "SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0 PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.0 " +
		"SLURM_LOCALID=0 SLURM_NODEID=0 SLURM_STEP_TASKS_PER_NODE=1 "
	step = job + "SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=3 "
)

func TestDetectLauncher(t *testing.T) {
	rsh := launcher{name: "MVAPICH's mpirun_rsh", protocol: pmi, rank: 2, ranks: 4}
	for _, c := range []struct {
		env  string
		want launcher
	}{
		{env: ""},
		{env: job},
		{env: job + "SLURM_PROCID=0"},
		{env: step + "SLURM_PTY_PORT=4000"},
		{env: step, want: launcher{name: "srun", protocol: unannounced, rank: 3, ranks: 4}},
		{env: step + "PMI_SIZE=4 PMI_RANK=3 PMI_FD=9", want: launcher{name: "srun --mpi=pmi2", protocol: pmi, rank: 3, ranks: 4}},
		{env: step + "PMIX_RANK=3 PMIX_NAMESPACE=slurm.pmix.7.0", want: launcher{name: "srun --mpi=pmix", protocol: pmix, rank: 3, ranks: 4}},
		{env: step + "PMI_SIZE=4 PMI_RANK=3", want: launcher{name: "a PMI launcher", protocol: pmi, rank: 3, ranks: 4}},
		{env: proxy + "OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_RANK=2", want: launcher{name: "Open MPI's mpirun", protocol: openRTE, rank: 2, ranks: 4}},
		{env: proxy + "MPI_LOCALNRANKS=4 PMI_SIZE=4 PMI_RANK=2 PMI_FD=9", want: launcher{name: hydra, protocol: pmi, rank: 2, ranks: 4}},
		{env: "MPI_LOCALNRANKS=4 PMI_SIZE=4 PMI_RANK=2 MV2_COMM_WORLD_SIZE=4", want: launcher{name: hydra, protocol: pmi, rank: 2, ranks: 4}},
		{env: "PMIX_RANK=5", want: launcher{name: "a PMIx launcher", protocol: pmix, rank: 5}},
		{env: "PALS_RANKID=5", want: launcher{name: "Cray's launcher", protocol: pmi, rank: 5}},
		{env: "ALPS_APP_PE=5", want: launcher{name: "Cray's launcher", protocol: pmi, rank: 5}},
		{env: "PALS_RANKID=5 PMI_RANK=5 PMI_SIZE=8", want: launcher{name: "Cray's launcher", protocol: pmi, rank: 5, ranks: 8}},
		{env: "PALS_RANKID=5 PMIX_RANK=5", want: launcher{name: "Cray's launcher", protocol: pmix, rank: 5}},
		{env: "MPIRUN_NPROCS=4 PMI_ID=2", want: rsh},
		{env: "MPIRUN_NPROCS=4 MPIRUN_RANK=2", want: rsh},
		{env: "MV2_COMM_WORLD_SIZE=4 MV2_COMM_WORLD_RANK=2", want: rsh},
		{env: proxy + "MVP_COMM_WORLD_SIZE=4 MVP_COMM_WORLD_RANK=2", want: rsh},
		{env: "PMI_ID=2 PMI_PORT=localhost:1", want: launcher{name: "a PMI launcher", protocol: pmi, rank: 2}},
	} {
		assert.Equal(t, c.want, detectIn(c.env), c.env)
	}
}

func TestPlaceOnTheHost(t *testing.T) {
	const onNode = "SLURM_LOCALID=1 SLURM_NODEID=1 SLURM_STEP_TASKS_PER_NODE=2(x2) "
	const uneven = "SLURM_STEP_NUM_TASKS=13 SLURM_LOCALID=0 SLURM_STEP_TASKS_PER_NODE=4,3(x2),1,2 "
	second := place{rank: 1, ranks: 2}
	for _, c := range []struct {
		env  string
		want place
	}{
		{env: proxy + "OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=2", want: second},
		{env: proxy + "MPI_LOCALRANKID=1 MPI_LOCALNRANKS=2", want: second},
		{env: proxy + "MV2_COMM_WORLD_SIZE=4 MV2_COMM_WORLD_LOCAL_RANK=1 MV2_COMM_WORLD_LOCAL_SIZE=2", want: second},
		{env: "MVP_COMM_WORLD_SIZE=4 MVP_COMM_WORLD_LOCAL_RANK=1 MVP_COMM_WORLD_LOCAL_SIZE=2", want: second},
		{env: "PALS_RANKID=3 PMIX_RANK=3 PALS_LOCAL_RANKID=1 PALS_LOCAL_SIZE=2", want: second},
		{env: "PALS_RANKID=3 PMI_RANK=3 PMI_LOCAL_RANK=1 PMI_LOCAL_SIZE=2", want: second},
		{env: step + onNode, want: second},
		{env: step + onNode + "PMI_SIZE=4 PMI_RANK=3 PMI_FD=9", want: second},
		{env: step + onNode + "PMIX_RANK=3 PMIX_NAMESPACE=slurm.pmix.7.0", want: second},
		{env: step + onNode + "PALS_RANKID=3", want: second}, // srun on a Cray
		{env: step + onNode + "PMI_SIZE=4 PMI_RANK=3", want: second},
		{env: uneven + "SLURM_NODEID=0", want: place{ranks: 4}},
		{env: uneven + "SLURM_NODEID=2", want: place{ranks: 3}},
		{env: uneven + "SLURM_NODEID=3", want: place{ranks: 1}},
		{env: uneven + "SLURM_NODEID=4", want: place{ranks: 2}},

		// The variables are absent, malformed, or those of another launcher.
		{env: uneven + "SLURM_NODEID=5"},
		{env: uneven + "SLURM_NODEID=-1"},
		{env: uneven},
		{env: step + "SLURM_LOCALID=0 SLURM_NODEID=1 SLURM_STEP_TASKS_PER_NODE=2(x),2"},
		{env: step + onNode + "SLURM_PTY_PORT=4000"},
		{env: step + onNode + "PMI_SIZE=64 PMI_RANK=3"},
		{env: step + onNode + "PMIX_RANK=3"},
		{env: proxy + "OMPI_COMM_WORLD_SIZE=4"},
		{env: "MPI_LOCALRANKID=2 MPI_LOCALNRANKS=2"},
		{env: "MPI_LOCALRANKID=first MPI_LOCALNRANKS=2"},
	} {
		assert.Equal(t, c.want, detectIn(c.env).onHost, c.env)
	}
}

func TestCompareRankCounts(t *testing.T) {
	lib := &Library{vendor: "MPICH 4.0", path: "/lib/libmpich.so.12"}
	counting := launcher{name: "srun", protocol: pmix, rank: 0, ranks: 4}
	silent := launcher{name: "prun", protocol: pmix, rank: 3}
	assert.NoError(t, launcher{}.compare(lib, 1))
	assert.NoError(t, counting.compare(lib, 4))
	assert.NoError(t, silent.compare(lib, 4))
	assert.ErrorContains(t, counting.compare(lib, 1), "srun started 4 ranks, but MPICH 4.0 (/lib/libmpich.so.12) sees 1")
	assert.ErrorContains(t, silent.compare(lib, 1), "prun started several ranks")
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
