package capi

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

func TestTheBenchmarkTimesAGPUBesideItsFloor(t *testing.T) {
	s := gpuSite(t)
	others := []string{"speed/problem.c", "speed/sides.c", "front/pblas.c", "front/routines.c"}
	flags := []string{"-O0", "-DCOSMA_SHIM", "-rdynamic", "-Wl,--no-as-needed"}
	program := s.compile(t, "speed/pblas.c", others, flags, testenv.PkgConfig(t, "gocosma_pblas"), s.scalapack(t))
	j := job{ranks: 2, env: withReport + mockGPUs(t, 1)}
	out := s.run(t, j, program, "-n", "50", "-b", "8", "-r", "1", "gpu", "dgemm", "zgemm:CT")
	assert.Regexp(t, `floor ms +ours ms over floor\ndgemm( +[\d.]+){3}\nzgemm:CT( +[\d.]+){3}\n`, out)
	assert.Regexp(t, `\n +all +4 +\S+ +4 `, out, "all calls are the engine's")
}
