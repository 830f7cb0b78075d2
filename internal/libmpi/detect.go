package libmpi

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// variables reads the environment.
type variables func(name string) string

// has reports whether any of the variables is set.
func (env variables) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return env(name) != "" })
}

// number returns the first of the variables that holds a number, or 0.
func (env variables) number(names ...string) int {
	for _, name := range names {
		n, err := strconv.Atoi(env(name))
		if err == nil {
			return n
		}
	}
	return 0
}

// detectLauncher reads the environment. It looks for the MPIs' own launchers before
// srun: inside an allocation they use srun to start a proxy on each node, and the
// ranks inherit Slurm's variables, which then describe the proxies.
func detectLauncher(env variables) launcher {
	inStep := env.number("SLURM_STEP_NUM_TASKS") // processes; the shells of sbatch and salloc have none
	var l launcher
	switch {
	case env.has("OMPI_COMM_WORLD_SIZE"):
		l = launcher{name: "Open MPI's mpirun", protocol: openRTE}
		l.rank = env.number("OMPI_COMM_WORLD_RANK")
		l.ranks = env.number("OMPI_COMM_WORLD_SIZE")
		l.onHost = env.place("OMPI_COMM_WORLD_LOCAL_RANK", env.number("OMPI_COMM_WORLD_LOCAL_SIZE"))
	case env.has("MPI_LOCALNRANKS"):
		l = env.pmiLauncher(hydra)
		l.onHost = env.place("MPI_LOCALRANKID", env.number("MPI_LOCALNRANKS"))
	case env.has("MPIRUN_NPROCS", "MV2_COMM_WORLD_SIZE", "MVP_COMM_WORLD_SIZE"):
		l = env.mpirunRsh()
	case env.has("PMI_SIZE") && env.has("PMI_FD") && inStep > 0:
		l = env.pmiLauncher("srun --mpi=pmi2")
		l.onHost = env.placeInStep(l)
	case env.has("PMIX_RANK") && strings.HasPrefix(env("PMIX_NAMESPACE"), "slurm"):
		l = launcher{name: "srun --mpi=pmix", protocol: pmix, rank: env.number("PMIX_RANK"), ranks: inStep}
		l.onHost = env.placeInStep(l)
	case env.has("PALS_RANKID", "ALPS_APP_PE"):
		l = env.crayLauncher()
	case env.has("PMI_SIZE", "PMI_RANK", "PMI_ID"):
		l = env.pmiLauncher("a PMI launcher")
		l.onHost = env.placeInStep(l)
	case env.has("PMIX_RANK"):
		l = launcher{name: "a PMIx launcher", protocol: pmix, rank: env.number("PMIX_RANK")}
	case inStep > 0 && !env.has("SLURM_PTY_PORT"): // a terminal marks an interactive shell
		l = launcher{name: "srun", protocol: unannounced, rank: env.number("SLURM_PROCID"), ranks: inStep}
		l.onHost = env.placeInStep(l)
	}
	return l
}

func (env variables) pmiLauncher(name string) launcher {
	return launcher{name: name, protocol: pmi, rank: env.number("PMI_RANK", "PMI_ID"), ranks: env.number("PMI_SIZE")}
}

const mpirunRsh = "MVAPICH's mpirun_rsh"

// mpirunRsh describes MVAPICH's launcher, whose variables begin with MVP from
// version 3, and with MV2 before.
func (env variables) mpirunRsh() launcher {
	world := "MV2_COMM_WORLD_"
	if env.has("MVP_COMM_WORLD_SIZE") {
		world = "MVP_COMM_WORLD_"
	}
	return launcher{
		name:     mpirunRsh,
		protocol: pmi,
		rank:     env.number(world+"RANK", "MPIRUN_RANK", "PMI_ID"),
		ranks:    env.number(world+"SIZE", "MPIRUN_NPROCS"),
		onHost:   env.place(world+"LOCAL_RANK", env.number(world+"LOCAL_SIZE")),
	}
}

// crayLauncher describes PALS's mpiexec, aprun, or srun where it imitates them.
func (env variables) crayLauncher() launcher {
	l := launcher{name: "Cray's launcher", protocol: pmi}
	l.rank = env.number("PALS_RANKID", "ALPS_APP_PE")
	l.ranks = env.number("PMI_SIZE")
	if env.has("PMIX_RANK") && !env.has("PMI_SIZE", "PMI_RANK") {
		l.protocol = pmix
	}
	switch {
	case env.has("PALS_LOCAL_SIZE"):
		l.onHost = env.place("PALS_LOCAL_RANKID", env.number("PALS_LOCAL_SIZE"))
	case env.has("PMI_LOCAL_SIZE"):
		l.onHost = env.place("PMI_LOCAL_RANK", env.number("PMI_LOCAL_SIZE"))
	default:
		l.onHost = env.placeInStep(l)
	}
	return l
}

// place is a process's number among some ranks. Its zero value means unknown.
type place struct{ rank, ranks int }

// place reads a number among so many ranks from a variable.
func (env variables) place(variable string, ranks int) place {
	rank, err := strconv.Atoi(env(variable))
	if err != nil || rank < 0 || rank >= ranks {
		return place{}
	}
	return place{rank: rank, ranks: ranks}
}

// placeInStep returns this process's place among those that srun started on its
// node, provided that they are l's ranks and not its proxies.
func (env variables) placeInStep(l launcher) place {
	sameCount := l.ranks == 0 || l.ranks == env.number("SLURM_STEP_NUM_TASKS")
	sameRank := l.rank == env.number("SLURM_PROCID")
	node, err := strconv.Atoi(env("SLURM_NODEID"))
	if err != nil || node < 0 || !sameCount || !sameRank {
		return place{}
	}
	onNode := processesOnNode(env("SLURM_STEP_TASKS_PER_NODE"), node)
	return env.place("SLURM_LOCALID", onNode)
}

// processesAndNodes captures the "4" and the "3" of "4(x3)".
var processesAndNodes = regexp.MustCompile(`^(\d{1,9})(?:\(x(\d{1,9})\))?$`)

// processesOnNode reads one node's entry in a list like "4(x3),1", which gives four
// processes to nodes 0 to 2 and one to node 3. It returns 0 if there is none.
func processesOnNode(list string, node int) int {
	for entry := range strings.SplitSeq(list, ",") {
		groups := processesAndNodes.FindStringSubmatch(entry)
		if groups == nil {
			return 0
		}
		processes, _ := strconv.Atoi(groups[1])
		nodes, _ := strconv.Atoi(groups[2]) // 0 if absent
		node -= max(nodes, 1)
		if node < 0 {
			return processes
		}
	}
	return 0
}
