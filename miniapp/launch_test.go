package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

func launch(t *testing.T, l testenv.Launcher, ranks int, flags string, env ...string) outcome {
	return finish(t, l.Command(t, ranks, env, argv(t, flags)...))
}

// onBothMPIs runs two tests side by side, which mostly wait.
func onBothMPIs(t *testing.T, test func(*testing.T, testenv.Launcher)) {
	for name, find := range map[string]func(testing.TB) testenv.Launcher{"Open MPI": testenv.OpenMPI, "MPICH": testenv.MPICH} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, find(t))
		})
	}
}

// Each MPI runs on 64 ranks once. The other launchers differ only in how a rank starts.
func TestComplexProductUnderEachLauncher(t *testing.T) {
	const many, few = 64, 4
	for _, c := range []struct {
		name, mpi string
		ranks     int
		find      func(testing.TB) testenv.Launcher
	}{
		{name: "mpirun", mpi: "Open MPI", ranks: few, find: testenv.OpenMPI},
		{name: "mpiexec", mpi: "MPICH", ranks: many, find: testenv.MPICH},
		{name: "srun pmix", mpi: "Open MPI", ranks: many, find: func(t testing.TB) testenv.Launcher { return testenv.Slurm(t, "pmix") }},
		{name: "srun pmi2", mpi: "MPICH", ranks: few, find: func(t testing.TB) testenv.Launcher { return testenv.Slurm(t, "pmi2") }},
		{name: "mpirun in an allocation", mpi: "Open MPI", ranks: few, find: func(t testing.TB) testenv.Launcher { return testenv.OpenMPI(t).InAllocation(t) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := launch(t, c.find(t), c.ranks, "-m 746 -n 746 -k 746 --type=zdouble -r 1 --test --json", "COSMA_TIMEOUT=90s").correct()
			assert.Equal(t, c.ranks, r.Ranks)
			assert.Contains(t, r.Transport, c.mpi)
		})
	}
}

func TestErrorsComeOnce(t *testing.T) {
	onBothMPIs(t, func(t *testing.T, l testenv.Launcher) {
		assert.Equal(t, badUsage, launch(t, l, 4, "--type half").fails("zdouble").state.ExitCode())
		launch(t, l, 4, "--ranks 3").fails("--ranks 3", "4 ranks")
		launch(t, l, 4, "", "COSMA_LOG=loud").fails("COSMA_LOG")
		launch(t, l, 2, "-m 90 -n 90 -k 90 -s pm2 --test", faulty(t, "nan", "1")...).fails("wrong result")

		differ := []string{"sh", "-c", `exec "$0" -m "1$OMPI_COMM_WORLD_RANK$PMI_RANK"`, argv(t, "")[0]}
		finish(t, l.Command(t, 3, nil, differ...)).fails("rank 1 has --m_dim=11", "rank 0 has --m_dim=10")

		assert.Equal(t, 1, strings.Count(launch(t, l, 3, "--help").text(), "Usage:"))
		launch(t, l, 1, "-m 60 : -n 1 "+argv(t, "")[0]+" -m 60 --help").fails("rank 1 has --help=true")
	})
}

func diagnose(t *testing.T, l testenv.Launcher) (d diagnosis) {
	needBLAS(t)
	require.NoError(t, json.Unmarshal([]byte(launch(t, l, 2, "--doctor --json").text()), &d))
	return d
}

func TestDoctorUnderALauncher(t *testing.T) {
	onBothMPIs(t, func(t *testing.T, l testenv.Launcher) {
		d := diagnose(t, l)
		assert.Equal(t, 2, d.Ranks)
		assert.FileExists(t, d.MPIPath)
		assert.FileExists(t, d.BLASPath)
		assert.NotContains(t, []string{d.Launcher, d.MPI, d.ABI, d.ThreadLevel, d.ComplexType, d.BLAS, d.SharedMemory}, "")
		assert.Len(t, d.Products, 4)
		assert.Empty(t, d.Problems)
	})
}

func TestWrongLauncher(t *testing.T) {
	openMPI := "COSMA_MPI_LIB=" + diagnose(t, testenv.OpenMPI(t)).MPIPath
	mpich := "COSMA_MPI_LIB=" + diagnose(t, testenv.MPICH(t)).MPIPath
	for name, test := range map[string]func(*testing.T){
		"Open MPI under mpiexec": func(t *testing.T) {
			assert.Empty(t, launch(t, testenv.MPICH(t), 3, "", openMPI).fails("mpiexec", "Open MPI", "COSMA_MPI_LIB").stdout)
		},
		"MPICH under srun pmix": func(t *testing.T) {
			assert.Empty(t, launch(t, testenv.Slurm(t, "pmix"), 3, "", mpich).fails("pmix", "MPICH", "--mpi=pmi2").stdout)
		},
		"no MPI for the doctor": func(t *testing.T) {
			o := launch(t, testenv.OpenMPI(t), 3, "--doctor", "COSMA_MPI_LIB=/absent.so").fails("1 problem")
			assert.Regexp(t, `(?s)Launcher +Open MPI.*PROBLEM .*/absent.so`, o.stdout)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func TestFilesOverMPI(t *testing.T) {
	dir := t.TempDir()
	flags := files("--a @i4-big-fortran.npy --b @c16.npy --transpose TN --block_c 1 -p 2,2 --test --json --out ")
	alone(t, flags+dir+"/goroutines.npy --ranks 4").correct()
	launch(t, testenv.OpenMPI(t), 4, flags+dir+"/mpi.npy").correct()
	testenv.Run(t, "cmp", dir+"/goroutines.npy", dir+"/mpi.npy")
}

func TestStatedMemoryCoversARank(t *testing.T) {
	o := launch(t, testenv.OpenMPI(t), 2, "-m 4000 -n 4000 -k 64 -s pk2 -r 1 --json",
		"OMP_NUM_THREADS=1", "CUDA_VISIBLE_DEVICES=-1", "COSMA_SHARED_MEMORY=OFF")
	covers(t, o.report().Memory, o.peak())
}

const smallProduct = "-m 200 -n 200 -k 200 -s pm2"

func TestATimeOutEndsTheJob(t *testing.T) {
	onBothMPIs(t, func(t *testing.T, l testenv.Launcher) {
		stuck := map[string]string{"openmpi": "0", "mpich": "1"}[l.Flavor]
		o := launch(t, l, 2, smallProduct, append(faulty(t, "hang", stuck), "COSMA_TIMEOUT=2s")...)
		o.fails("timed out", "waiting for rank "+stuck)
	})
}

func TestAKilledRankLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	a := filepath.Join(fixtures, "f8.npy")
	flags := fmt.Sprintf("--a %s --b %s --transpose NT -s pm2 --out %s/c.npy", a, a, dir)
	cmd := testenv.OpenMPI(t).Command(t, 2, faulty(t, "hang", "1"), argv(t, flags)...)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	var pid int
	for lines := bufio.NewScanner(stdout); pid == 0 && lines.Scan(); {
		_, _ = fmt.Sscanf(lines.Text(), "hanging in process %d", &pid)
	}
	require.NotZero(t, pid)
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	require.NoError(t, err)
	_, _ = io.Copy(io.Discard, stdout)
	require.Error(t, cmd.Wait())

	require.True(t, bytes.Contains(maps, []byte("/dev/shm/#")), "the rank had none of our shared memory")
	for _, name := range regexp.MustCompile(`/dev/shm/\S+`).FindAll(maps, -1) {
		assert.NoFileExists(t, string(name))
	}
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, entries)
}
