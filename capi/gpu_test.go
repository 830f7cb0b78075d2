package capi

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

const onGPU = " COSMA_BACKEND=gpu "

// gpuSite is openMPISite for a test that runs alone. These tests share the
// builds of the mocks, and one of them fills the real GPU.
func gpuSite(t *testing.T) site { return site{testenv.OpenMPI(t)} }

func mockGPUs(t *testing.T, count int) string {
	return " " + strings.Join(gputest.MockMachine(t, count), " ") + " "
}

// eachGPU runs f with the variables for one mock GPU, and for the real one.
func eachGPU(t *testing.T, f func(t *testing.T, env string)) {
	t.Run("mock", func(t *testing.T) { f(t, mockGPUs(t, 1)) })
	t.Run("real", func(t *testing.T) {
		gputest.Real(t)
		f(t, "")
	})
}

func TestEachGroupUsesItsOwnGPU(t *testing.T) {
	s := gpuSite(t)
	used := func(scenario ...string) (gpus string) {
		j := job{ranks: 4, preload: dropIn(t), env: keepAll + showPlans + onGPU + mockGPUs(t, 4)}
		out := s.run(t, j, append([]string{s.host(t)}, scenario...)...)
		for _, match := range regexp.MustCompile(`Mock GPU (\d)`).FindAllStringSubmatch(out, -1) {
			gpus += match[1]
		}
		return gpus
	}
	assert.Equal(t, "3210", used("groups", "4"), "the current one")
	assert.Equal(t, "0123", used("groups"), "with none current, by the rank on the node")
}

func TestTheHostKeepsItsStateOnAGPU(t *testing.T) {
	s := gpuSite(t)
	eachGPU(t, func(t *testing.T, env string) {
		for _, scenario := range []string{"groups 1", "state", "late-handlers", "awaited-signals", "crossing", "fork"} {
			j := job{ranks: 2, preload: dropIn(t), env: keepAll + onGPU + env}
			out := s.run(t, j, append([]string{s.host(t)}, strings.Fields(scenario)...)...)
			assert.Equal(t, scenario == "fork", strings.Contains(out, fallsBack), out)
		}
	})
}

func TestAFullGPUGoesToScaLAPACK(t *testing.T) {
	s := gpuSite(t)
	eachGPU(t, func(t *testing.T, env string) {
		j := job{ranks: 2, preload: dropIn(t), env: takeAll + onGPU + env}
		out := s.run(t, j, s.host(t), "full-gpu", "8")
		assert.Regexp(t, "PZGEMM "+fallsBack+": .*not enough memory on the GPU", out)
		assert.Contains(t, out, "PZGEMM path=fallback")
		requireEngine(t, s.run(t, j, s.host(t), "full-gpu", "300"), 2)
	})
}

func TestAnUnusableGPUIsPassedOver(t *testing.T) {
	const cause = "libcublas.so.13 does not work here: the driver is for CUDA 12.4"
	s := gpuSite(t)
	tooNew := " MOCK_DRIVER=12040 LD_LIBRARY_PATH=" + gputest.MockDriver(t) + " CUDA_HOME=" + gputest.MockToolkit(t, 13)

	out := s.run(t, job{ranks: 2, preload: dropIn(t), env: takeAll + tooNew}, s.host(t), "cube", "600")
	assert.Regexp(t, "the GPU is not used.*"+cause, out)
	assert.Contains(t, out, "path=engine")

	out = s.run(t, job{ranks: 2, preload: dropIn(t), env: takeAll + onGPU + tooNew}, s.host(t), "cube", "16")
	assert.Regexp(t, fallsBack+": .*"+cause, out)

	// The CPU, which is all that is left, has nothing better than ScaLAPACK has.
	noBLAS := " " + onlyReferenceBLAS(t) + ":" + gputest.MockDriver(t)
	_, out = s.repeat(t, job{ranks: 1, preload: dropIn(t), env: tooNew + noBLAS}, series{size: 128, calls: 5, stockMS: 1000})
	assert.Contains(t, out, fallsBack+": there is no GPU and no optimised BLAS")
}

// withoutCPUArithmetic returns the variable with which a job fails if the engine multiplies or solves on a CPU.
func withoutCPUArithmetic(t *testing.T) string { return " COSMA_BLAS_LIB=" + tripwire(t, "-DBLAS") }

// With wires on ScaLAPACK and on the CPU's BLAS, only the GPU can have made the results.
func TestGPUPassesThePBLASTesters(t *testing.T) {
	s := gpuSite(t)
	pass := func(t *testing.T, tr trial, env string) {
		out := s.passOnEngine(t, tr, showPlans+onGPU+withoutCPUArithmetic(t)+env)
		assert.Contains(t, out, "backend=gpu")
		assert.Equal(t, strings.Count(out, "backend="), strings.Count(out, "backend=gpu"), "plans")
	}
	t.Run("the CPU trips the wire", func(t *testing.T) {
		tr := s.netlibTrial(t, "D")
		j := job{ranks: tr.ranks, preload: pblasDropIn(t), env: keepAll + onCPU + withoutCPUArithmetic(t), dir: tr.dir}
		assert.Contains(t, s.fail(t, j, tr.program), "tripped on dgemm")
	})
	t.Run("mock", func(t *testing.T) { pass(t, s.netlibTrial(t, "Z"), mockGPUs(t, 1)) })
	t.Run("real", func(t *testing.T) {
		gputest.Real(t)
		for _, r := range testers {
			t.Run(string(r)+"/Netlib", func(t *testing.T) { pass(t, s.netlibTrial(t, r), "") })
			t.Run(string(r)+"/awkward", func(t *testing.T) { pass(t, s.awkwardTrial(t, r), "") })
		}
	})
}
