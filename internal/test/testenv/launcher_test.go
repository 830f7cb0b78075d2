package testenv

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLaunchersStartEveryRankWithItsVariables(t *testing.T) {
	for name, launcher := range map[string]func(testing.TB) Launcher{
		"mpirun":  OpenMPI,
		"mpiexec": MPICH,
		"srun":    func(t testing.TB) Launcher { return Slurm(t, "none") },
	} {
		t.Run(name, func(t *testing.T) {
			out := Output(t, launcher(t).Command(t, 3, []string{"WORD=hello"}, "printenv", "WORD"))
			assert.Equal(t, 3, strings.Count(out, "hello"), out)
		})
	}
}
