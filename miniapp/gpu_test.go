package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

// These tests show the miniapp the GPUs of clusters, as mocks of CUDA's libraries.

const smallOnGPU = "-m 60 -n 50 -k 400 -r 1 --test --json --backend gpu"

func TestTheFirstCuBLASThatWorksIsUsed(t *testing.T) {
	driver := gputest.MockDriver(t)
	home := map[int]string{12: gputest.MockToolkit(t, 12), 13: gputest.MockToolkit(t, 13)}
	place := func(onPath, inToolkit int, more ...string) []string {
		return append(more, "LD_LIBRARY_PATH="+driver+":"+home[onPath]+"/lib64", "CUDA_HOME="+home[inToolkit])
	}
	for name, c := range map[string]struct {
		env        []string
		want, note string
	}{
		"the path comes before the toolkit": {env: place(12, 13), want: "cuBLAS 12"},
		"also with an old driver":           {env: place(12, 13, "MOCK_DRIVER=12040"), want: "cuBLAS 12"},
		"a new one on the path":             {env: place(13, 12), want: "cuBLAS 13"},
		"the driver is too old for it":      {env: place(13, 12, "MOCK_DRIVER=12040"), want: "cuBLAS 12", note: "the driver is for CUDA 12.4"},
		"the card is too old for it":        {env: place(13, 12, "MOCK_CARD=70"), want: "cuBLAS 12", note: "it has no code for this card"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Contains(t, alone(t, smallOnGPU, c.env...).correct().Device, c.want)
			if c.note != "" {
				notes := alone(t, "--doctor --json", c.env...).diagnosis().Notes
				assert.Regexp(t, c.note+".*libcublas.so.12 is used instead.*LD_LIBRARY_PATH", strings.Join(notes, "\n"))
			}
		})
	}
	t.Run("none works", func(t *testing.T) {
		env := place(13, 13, "MOCK_CARD=70")
		large := alone(t, "-m 1500 -n 1500 -k 1500 -r 1 --test --json", env...)
		assert.Contains(t, large.stdout, `"backend":"cpu"`)
		assert.Contains(t, large.stderr, "the GPU is not used")
		assert.Regexp(t, "PROBLEM .*no code for this card.*set CUDA_HOME", alone(t, "--doctor", env...).stdout)
	})
}

func TestGPUKeepsItsPrecisionWhateverTheEnvironment(t *testing.T) {
	check := func(t *testing.T, flags string, machine []string) {
		for variable, kind := range map[string]string{
			"NVIDIA_TF32_OVERRIDE":            "float",
			"CUBLAS_EMULATE_SINGLE_PRECISION": "zfloat",
			"CUBLAS_EMULATE_DOUBLE_PRECISION": "double",
		} {
			env := append(slices.Clip(machine), variable+"=1", "CUBLAS_EMULATION_STRATEGY=eager", "CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT=20")
			alone(t, flags+" --type "+kind, env...).correct()
		}
		notes := alone(t, "--doctor --json", append(machine, "NVIDIA_TF32_OVERRIDE=1", "CUBLAS_EMULATE_DOUBLE_PRECISION=0")...).diagnosis().Notes
		assert.Regexp(t, "NVIDIA_TF32_OVERRIDE=1 would change the GPU's arithmetic.*unset it", strings.Join(notes, "\n"))
		assert.NotContains(t, strings.Join(notes, "\n"), "CUBLAS_EMULATE")
	}
	t.Run("mock", func(t *testing.T) { check(t, smallOnGPU, gputest.MockMachine(t, 1)) })
	t.Run("real", func(t *testing.T) {
		gputest.Real(t)
		check(t, "-m 2048 -n 2048 -k 2048 -r 1 --test --json --backend gpu", nil)
	})
}

// madeUpSys returns a /sys with two sockets of one CPU each. Mock GPUs 0 and 1
// are on the first, and 2 and 3 on the second.
func madeUpSys(t *testing.T, cpus []int) string {
	root := t.TempDir()
	write := func(name string, cpu int) {
		path := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, fmt.Appendln(nil, cpu), 0o644))
	}
	for gpu := range 4 {
		socket := gpu / 2
		write(fmt.Sprintf("node/node%d/cpulist", socket), cpus[socket])
		write(fmt.Sprintf("pci/0000:a%d:00.0/local_cpulist", gpu), cpus[socket])
	}
	return root
}

func TestGPUsAreDrivenFromTheirOwnSockets(t *testing.T) {
	cpus := host.CPUs()
	if len(cpus) < 2 || os.Geteuid() != 0 {
		testenv.Missing(t, "two CPUs, and root to mount a made-up /sys")
	}
	// Each rank sees that /sys, and those from the given one up are bound to its second socket.
	const script = `mount --bind "$0/node" /sys/devices/system/node && mount --bind "$0/pci" /sys/bus/pci/devices || exit
		cpu=$2; [ "$OMPI_COMM_WORLD_RANK" -lt "$1" ] || cpu=$3
		shift 3; exec taskset -c "$cpu" "$@"`
	sys := madeUpSys(t, cpus)
	run := func(onFirstSocket int, flags string) outcome {
		rank := []string{testenv.Program(t, "unshare"), "--mount", "sh", "-c", script, sys, fmt.Sprint(onFirstSocket), fmt.Sprint(cpus[0]), fmt.Sprint(cpus[1])}
		env := append(gputest.MockMachine(t, 4), "HWLOC_COMPONENTS=-linux,-pci")
		return finish(t, testenv.OpenMPI(t).Command(t, 8, env, append(rank, argv(t, flags)...)...))
	}
	d := run(4, "--doctor --json --backend gpu").diagnosis()
	assert.Regexp(t, `GPU 0 .* rank 0 .*GPU 1 .* rank 1 .*GPU 2 .* rank 6 .*GPU 3 .* rank 7 `, strings.Join(d.GPUs, " "))
	assert.NotContains(t, strings.Join(d.Notes, "\n"), "another socket")

	run(4, "-m 900 -n 900 -k 40 -r 1 --test --json --backend gpu").correct() // with pages to place

	d = run(8, "--doctor --json --backend gpu").diagnosis()
	assert.Contains(t, d.Notes, "rank 2 drives a GPU from another socket, which slows its transfers: bind a rank to each GPU's socket")
}

func TestTheDoctorReportsTheNotesOfAllRanks(t *testing.T) {
	const onRankOne = `[ "$OMPI_COMM_WORLD_RANK" = 0 ] || export NVIDIA_TF32_OVERRIDE=1; exec "$@"`
	command := append([]string{"sh", "-c", onRankOne, "sh"}, argv(t, "--doctor --json")...)
	d := finish(t, testenv.OpenMPI(t).Command(t, 2, gputest.MockMachine(t, 2), command...)).diagnosis()
	assert.Contains(t, strings.Join(d.Notes, "\n"), "pedantic mode")
}

func TestTheDoctorSaysWhyThereIsNoGPU(t *testing.T) {
	assert.Regexp(t, "GPU +none; CUDA sees no device", alone(t, "--doctor", gputest.MockMachine(t, 0)...).stdout)
}
