package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

// TestMain lets the test binary stand in for the miniapp, so that the tests also
// run on a GPU machine that has no Go.
func TestMain(m *testing.M) {
	const variable = "MINIAPP_TEST_CHILD"
	if os.Getenv(variable) != "" && !slices.Contains(os.Args, "-test.fuzzworker") {
		main()
	}
	if err := os.Setenv(variable, "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// outcome is how a command ended.
type outcome struct {
	*testing.T
	stdout, stderr string
	state          *os.ProcessState
}

func finish(t *testing.T, cmd *exec.Cmd) outcome {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if !errors.As(err, new(*exec.ExitError)) {
		require.NoError(t, err)
	}
	return outcome{T: t, stdout: stdout.String(), stderr: stderr.String(), state: cmd.ProcessState}
}

func argv(t *testing.T, flags string) []string {
	self, err := os.Executable()
	require.NoError(t, err)
	return append([]string{self}, strings.Fields(flags)...)
}

// alone runs the miniapp with no launcher.
func alone(t *testing.T, flags string, env ...string) outcome {
	return finish(t, testenv.Command(t, env, argv(t, flags)...))
}

func (o outcome) text() string {
	o.Helper()
	require.True(o, o.state.Success(), "%v\n%s%s", o.state, o.stdout, o.stderr)
	return o.stdout
}

// report requires success, and one JSON object with nothing else.
func (o outcome) report() (r report) {
	o.Helper()
	require.NoError(o, json.Unmarshal([]byte(o.text()), &r), o.stdout)
	return r
}

func (o outcome) correct() report {
	o.Helper()
	r := o.report()
	require.True(o, r.Correct != nil && *r.Correct, o.stdout)
	return r
}

// fails requires a failure with one line of ours, which has all the words.
func (o outcome) fails(words ...string) outcome {
	o.Helper()
	require.False(o, o.state.Success(), o.stdout)
	require.Equal(o, 1, strings.Count(o.stderr, "miniapp: "), o.stderr)
	require.NotContains(o, o.stderr, "goroutine 1 ")
	_, line, _ := strings.Cut(o.stderr, "miniapp: ")
	line, _, _ = strings.Cut(line, "\n")
	for _, word := range words {
		assert.Contains(o, line, word)
	}
	return o
}

// peak returns the most memory that any one of the command's processes had.
func (o outcome) peak() int64 { return o.state.SysUsage().(*syscall.Rusage).Maxrss << 10 }

// faulty returns the variables that give one rank a BLAS with a fault.
func faulty(t *testing.T, fault, rank string) []string {
	lib := filepath.Join(t.TempDir(), "libfaulty.so")
	testenv.Run(t, testenv.Program(t, "cc"), "-shared", "-fPIC", "-o", lib, "testdata/faulty_blas.c")
	return []string{"COSMA_BACKEND=cpu", "COSMA_BLAS_LIB=" + lib, "FAULT=" + fault, "FAULT_RANK=" + rank}
}

func needBLAS(t *testing.T) {
	if !alone(t, "--backend cpu --plan").state.Success() {
		testenv.Missing(t, "a vendor BLAS")
	}
}

func TestTextReport(t *testing.T) {
	text := alone(t, "--m_dim 200 --n_dim=300 -k 100 -t ZDouble --n_rep 3 --steps=sm2,pn2,pk2 --ranks 5 --test").text()
	for _, pattern := range []string{
		`Product +zdouble, m 200, n 300, k 100`, `Ranks +5 on 1 node`, `Plan +grid 1×2×2, steps sm2,`, `Idle ranks +1: \w+`,
		`lower bound [\d,]+`, `Back end +(cpu|gpu|gonum): \w+`, `Warm-up +\d+\.\d+ ms`,
		`(?m)^COSMA TIMES \[ms\] =( \d+\.\d+){3}$`, `GFLOP/s`, `Check +passed`,
	} {
		assert.Regexp(t, pattern, text)
	}
	assert.Contains(t, alone(t, "-h").text(), "--p_grid")
}

func TestJSONKeys(t *testing.T) {
	keys := func(flags string) (object map[string]json.RawMessage) {
		require.NoError(t, json.Unmarshal([]byte(alone(t, "-m 50 -n 60 -k 70 --json "+flags).text()), &object))
		return object
	}
	planned, ran, tested := keys("--plan"), keys("--backend gonum"), keys("--test")
	for _, key := range strings.Fields("ranks ranks_used grid words_per_rank lower_bound memory_per_rank_bytes") {
		assert.Contains(t, planned, key)
	}
	assert.NotContains(t, planned, "times_ms")
	assert.Regexp(t, `^\[[\d.]+,[\d.]+\]$`, string(ran["times_ms"]))
	assert.Equal(t, `"gonum"`, string(ran["backend"]))
	assert.NotContains(t, ran, "correct")
	assert.Equal(t, "true", string(tested["correct"]))
}

func TestProducts(t *testing.T) {
	for _, flags := range []string{
		"-m 746 -n 746 -k 746 --type=zdouble --ranks 8 -r 1",
		"-m 101 -n 67 -k 83 -t float --ranks 7 --alpha -0.5 --beta 2",
		"-m 101 -n 67 -k 83 -t zfloat --ranks 3 --alpha 1+2i --beta 2i --transpose ct --backend gonum",
		"-m 200 -n 200 -k 200 --ranks 4 --block_a=128,128 --block_b=128,128 --block_c=128,128 --p_grid=2,2 --transpose=NN --algorithm=both",
		"-m 90 -n 80 -k 70 --ranks 5 --block-a 1,1 --block-c 7x3 -p 2,2 --beta 1",
		"-m 600 -n 600 -k 600 --ranks 4 --memory 3MiB -r 1",
		"-m 7 -n 11 -k 0 --beta 1.2 --ranks 3", "-m 0 --ranks 2", "-n 0 -p 1,2 --ranks 2",
		"-m 20 -n 20 -k 20 --alpha 0 --ranks 2",
		"-m 0 -n 1e12 -k 0 -p 1,2 --ranks 2", "-m 1e12 -n 0 -k 0 -p 2,1 --ranks 2",
		"-m_dim 20 -n=20 -k20 -type=zfloat -ranks 2 -steps pm2 -alpha -2 -test",
		"-m 512 -n 32 -k 736 --transpose NT --block_a 32 --block_b 32 --block_c 32 -p 2,4 --beta 1 --ranks 8",
		"-m 16 -n 16 -k 96 --transpose TN --block_a 32 --block_b 32 --block_c 32 -p 2,8 --ranks 16",
		"-m 26 -n 13 -k 448 --transpose TN --block_a 13 --block_b 13 --block_c 13 -p 2,7 --ranks 14",
		"-m 10 -n 10 -k 1000 --transpose TN -p 2,2 --ranks 4",
	} {
		t.Run(flags, func(t *testing.T) { alone(t, flags+" --test --json").correct() })
	}
}

func Test3M(t *testing.T) {
	const flags = "-m 300 -n 200 -k 400 -t zdouble --3m --test --json"
	alone(t, flags+" --backend gonum").fails("3M")
	needBLAS(t)
	alone(t, flags).correct()
}

func TestOnGPU(t *testing.T) {
	gputest.Real(t)
	for _, flags := range []string{
		"-m 746 -n 746 -k 746 -t zdouble --ranks 4",
		"-m 746 -n 746 -k 746 -t float --on_device",
		"-m 301 -n 202 -k 403 --beta 2 --ranks 3 --on_device",
		"-m 301 -n 202 -k 403 -t zfloat --transpose CT -p 2,2 --ranks 4 --on_device",
		files("--a @c16.npy --b @f4.npy --transpose CN --ranks 2 --on_device --out ") + t.TempDir() + "/c.npy",
	} {
		assert.Equal(t, "gpu", alone(t, flags+" --backend gpu --test --json").correct().Backend)
	}
}

func TestAWrongResultFails(t *testing.T) {
	const flags = "-m 60 -n 50 -k 40 --ranks 2 --test"
	alone(t, flags+" --json", faulty(t, "none", "")...).correct()
	assert.Contains(t, alone(t, flags+" --json", faulty(t, "nan", "")...).fails("wrong result", "NaN").stdout, `"correct":false`)
	assert.Contains(t, alone(t, flags, faulty(t, "wrong", "")...).fails("wrong result: C(").stdout, "FAILED")
}

func TestATimeOutEndsGoroutineRanks(t *testing.T) {
	if runtime.NumCPU() < 2 {
		testenv.Missing(t, "two CPUs: on one, the other rank queues behind the stuck one inside the BLAS")
	}
	t.Parallel()
	alone(t, smallProduct+" --ranks 2", append(faulty(t, "hang", ""), "COSMA_TIMEOUT=2s")...).fails("timed out")
}

func TestPlansForLargeMachines(t *testing.T) {
	r := alone(t, "-m 34816 -n 34816 -k 13893632 --ranks 1024 -s sk2,sm2,pk512,pm2 --plan --json").report()
	assert.Equal(t, [3]int{2, 1, 512}, r.Grid)
	assert.Greater(t, r.Memory, int64(2*34816*13893632*8/1024))

	const large = "-m 1e6 -n 1e6 -k 1e6 --ranks 1e6 --plan --json"
	r = alone(t, large).report()
	assert.Equal(t, [3]int{100, 100, 100}, r.Grid)
	assert.InEpsilon(t, r.LowerBound, r.Words, 1e-6)
	assert.LessOrEqual(t, alone(t, large, "COSMA_CPU_MAX_MEMORY=100").report().Memory, int64(100<<20))
	alone(t, large+" --memory 1MiB").fails("memory")

	text := alone(t, "--plan --ranks 8", "COSMA_TIMOUT=1").text()
	assert.Contains(t, text, "375,000; lower bound 375,000 (1.00×)")
	assert.Contains(t, text, "COSMA_TIMOUT is not a setting")
}

func TestBadInput(t *testing.T) {
	for flags, words := range map[string]string{
		"--nonsense":                 "unknown flag: --nonsense",
		"-m":                         "needs an argument",
		"-m -5":                      "--m_dim",
		"-r 0":                       "--n_rep",
		"--type half":                "want float, double, zfloat or zdouble",
		"--memory lots":              "512MiB",
		"-p 2,2 4":                   `unexpected argument "4"`,
		"-p 2,2 --ranks 3":           "needs 4 ranks",
		"--alpha 1+2i --ranks 3":     "zdouble",
		"--alpha 1e40 -t float":      "too large for float",
		"--algorithm scalapack":      "bench",
		"--a a.npy":                  "both --a and --b",
		"--a --b b.npy":              "want the name",
		"--a a --b b --beta 2":       "add --c",
		"--on_device --backend cpu":  "contradicts",
		"--ranks 8 --doctor --out c": "--doctor",
	} {
		o := alone(t, flags).fails(words)
		assert.Equal(t, badUsage, o.state.ExitCode(), flags)
		assert.Empty(t, o.stdout, flags)
		assert.Equal(t, 1, strings.Count(o.stderr, "\n"), flags)
	}
	noGPU := "CUDA_VISIBLE_DEVICES=-1"
	alone(t, "--ranks 4 --backend gpu", noGPU).fails("GPU")
	alone(t, "--ranks 4 --on_device", noGPU).fails("GPU")
	alone(t, "--ranks 4 --backend cpu", "COSMA_BLAS_LIB=/absent.so").fails("COSMA_BLAS_LIB")
	alone(t, "--ranks 4 --steps px2").fails("px2")
	alone(t, "--ranks 4 --plan", "COSMA_TIMEOUT=soon").fails("COSMA_TIMEOUT")
	alone(t, "--ranks 5000").fails("4096")
}

func TestALongArgumentIsNotQuotedWhole(t *testing.T) {
	long := strings.Repeat("x", 10_000)
	for start, want := range map[string]string{
		"-m ": `"-m, --m_dim"`,
		"--":  `unknown flag: --xxx`,
		"-":   `unknown flag: -xxx`,
		"---": `bad flag syntax: ---xxx`,
		"":    `unexpected argument "xxx`,
	} {
		_, err := parseFlags(strings.Fields(start + long))
		require.Error(t, err, want)
		require.Less(t, len(err.Error()), 200, want)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzFlags(f *testing.F) {
	f.Add("-m 1e3 --type=ZFloat -p 2x2 --alpha (1+2j) --memory 1G --test\r")
	f.Fuzz(func(t *testing.T, line string) {
		o, err := parseFlags(strings.Split(line, " "))
		if err == nil {
			require.GreaterOrEqual(t, min(o.m, o.n, o.k, o.repetitions-1, o.blockA.Rows-1), 0)
		}
	})
}

func TestWhatCannotFitIsRefused(t *testing.T) {
	for _, layout := range []string{"", "-p 2,2"} {
		o := alone(t, "-m 1e6 -n 1e6 -k 1e6 --ranks 4 "+layout).fails("TiB")
		assert.Less(t, o.peak(), int64(256<<20))
		alone(t, "-m 2000 -n 2000 -k 2000 --ranks 4 --memory 10MiB "+layout).fails("10 MiB")
	}
	// Each of these matrices would fit alone.
	n := int(math.Sqrt(float64(host.AvailableMemory()) / 16))
	alone(t, fmt.Sprintf("-m %d -n %[1]d -k %[1]d -p 1,1 --plan", n)).fails("is missing")

	limited := func(flags string) outcome {
		return finish(t, testenv.Command(t, []string{"OMP_NUM_THREADS=1", "GOMAXPROCS=2", "CUDA_VISIBLE_DEVICES=-1"},
			append([]string{"sh", "-c", `ulimit -v 3500000; exec "$@"`, "sh"}, argv(t, flags)...)...))
	}
	limited("-m 13000 -n 13000 -k 13000").fails("GiB", "ulimit -v")
	limited("-m 13000 -n 13000 -k 13000 --ranks 4").fails("ulimit -v")
	limited("-m 300 -n 300 -k 300 --ranks 2 --test --json").correct()
}

// covers requires that a stated peak covers the measured one, with the
// allowance for the program itself, its BLAS and its MPI.
func covers(t *testing.T, stated, measured int64) {
	assert.LessOrEqual(t, measured, stated+stated/20+64<<20)
	assert.Greater(t, measured, stated/2, "the statement is far too high")
}

func TestStatedMemoryCoversMeasured(t *testing.T) {
	for _, flags := range []string{"-m 6000 -n 6000 -k 32", "-m 128 -n 128 -k 150000 -p 2,2"} {
		o := alone(t, flags+" --ranks 4 -r 1 --json", "OMP_NUM_THREADS=1", "CUDA_VISIBLE_DEVICES=-1", "COSMA_SHARED_MEMORY=OFF")
		covers(t, 4*o.report().Memory, o.peak())
	}
}

func TestDoctorAlone(t *testing.T) {
	text := alone(t, "--doctor --ranks 3 --backend gonum", "COSMA_TIMEOUT=1m", "COSMA_TIMOUT=1").text()
	for _, pattern := range []string{`Launcher +none`, `Ranks +3`, `COSMA_TIMEOUT=1m0s`, `Note +COSMA_TIMOUT`, `zfloat: correct`, `no problems`} {
		assert.Regexp(t, pattern, text)
	}
	for want, env := range map[string][]string{
		"COSMA_3M.*want ON or OFF":            {"COSMA_3M=maybe"},
		"COSMA_BLAS_LIB=/absent.so.*unset it": {"COSMA_BLAS_LIB=/absent.so"},
		"is missing.*raise the limit":         {"COSMA_CPU_MAX_MEMORY=1KB"},
		"COSMA_MPI_LIB":                       {"COSMA_MPI_LIB=/absent.so"},
		"wrong result":                        faulty(t, "wrong", ""),
	} {
		assert.Regexp(t, "PROBLEM .*"+want, alone(t, "--doctor", env...).fails("the doctor found").stdout)
	}
}

func TestAThousandGoroutineRanks(t *testing.T) {
	assert.Equal(t, 1024, alone(t, "-m 746 -n 746 -k 746 --ranks 1024 -r 1 --test --json").correct().Ranks)
}
