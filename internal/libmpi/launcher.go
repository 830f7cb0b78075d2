package libmpi

import (
	"fmt"
	"os"
	"strconv"
)

// protocol is how a launcher tells MPI about the other ranks.
type protocol int

const (
	noLauncher  protocol = iota
	openRTE              // Open MPI's own
	pmi                  // the MPICH family's
	pmix                 // Open MPI's, and that of some MPICH builds
	unannounced          // none that shows in the environment
)

const hydra = "MPICH's mpiexec"

// launcher is what started this process.
type launcher struct {
	name        string
	protocol    protocol
	rank, ranks int   // ranks is 0 if the launcher does not say
	onHost      place // among the job's ranks on this host
}

// Launched reports whether a launcher started this process.
func Launched() bool { return detectLauncher(os.Getenv).protocol != noLauncher }

// alone reports whether this process is known to be the whole job, with no
// launcher that expects to hear from MPI.
func (l launcher) alone() bool {
	return l.protocol == noLauncher || (l.protocol == unannounced && l.ranks == 1)
}

// choosePMI tells MPICH to listen to mpiexec. Inside an allocation it also sees
// the PMIx variables of mpiexec's proxies, and from version 5 it aborts if it sees both.
func (l launcher) choosePMI() error {
	const choice = "MPIR_CVAR_PMI_VERSION"
	if l.name != hydra || os.Getenv("PMIX_NAMESPACE") == "" || os.Getenv(choice) != "" {
		return nil
	}
	return os.Setenv(choice, "1")
}

// cure says how to get an MPI and a launcher that belong together.
func (l launcher) cure() string {
	if l.name == mpirunRsh {
		return "use the MVAPICH that this launcher belongs to (load its module, or set COSMA_MPI_LIB to its libmpi.so)"
	}
	switch l.protocol {
	case openRTE:
		return "use Open MPI (load its module, or set COSMA_MPI_LIB to its libmpi.so.40), or start MPICH with its own mpiexec"
	case pmi:
		return "use an MPI of the MPICH family (load its module, or set COSMA_MPI_LIB to its library), or start Open MPI with its own mpirun or srun --mpi=pmix"
	case pmix:
		return "use Open MPI (load its module, or set COSMA_MPI_LIB to its libmpi.so.40), or start MPICH with srun --mpi=pmi2"
	case unannounced:
		return "use srun --mpi=pmix for Open MPI, or srun --mpi=pmi2 for MPICH"
	}
	return "install Open MPI or MPICH, load its module, or set COSMA_MPI_LIB to its library"
}

// compare fails if MPI does not see the ranks that the launcher started. An MPI
// that does not understand its launcher makes every rank a job of its own.
func (l launcher) compare(lib *Library, worldSize int) error {
	isCounted := l.ranks != 0
	if l.ranks == worldSize || (!isCounted && l.rank < worldSize) {
		return nil
	}
	started := "several"
	if isCounted {
		started = strconv.Itoa(l.ranks)
	}
	return fmt.Errorf("%s started %s ranks, but %v sees %d: %s", l.name, started, lib, worldSize, l.cure())
}
