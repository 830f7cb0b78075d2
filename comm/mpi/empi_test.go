package mpi_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

func TestTheExampleWithTheRealEmpi(t *testing.T) {
	mpirun := testenv.OpenMPI(t)
	example := filepath.Join(t.TempDir(), "empi")
	if testenv.Command(t, nil, "pkg-config", "--exists", "ompi").Run() != nil {
		testenv.Missing(t, "Open MPI's headers and pkg-config, to build empi")
	}
	testenv.Run(t, "go", "build", "-C", "../../examples/empi", "-tags", "mpi", "-o", example)
	out := testenv.Output(t, mpirun.Command(t, 4, nil, example))
	assert.Contains(t, out, "the world, 4 in all: the elements of C add up to 603456750000, expected 603456750000")
	assert.Contains(t, out, "the odd ranks, 2 in all: the elements of C add up to 603456750000, expected 603456750000")
}
