package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// launcher is a command that starts ranks when given -n and a program.
type launcher []string

// absent reports whether there is no such command, so that ranks are goroutines.
func (l launcher) absent() bool { return len(l) == 0 }

// findLauncher returns the first of the usual launchers that is installed.
func findLauncher() launcher {
	var candidates []launcher
	if os.Getenv("SLURM_JOB_ID") != "" {
		// Without --overlap, a peer's program would wait for the CPUs that our sleeping ranks hold.
		candidates = append(candidates, launcher{"srun", "--overlap"})
	}
	candidates = append(candidates, launcher{"mpirun"}, launcher{"mpiexec"})
	for _, l := range candidates {
		if _, err := exec.LookPath(l[0]); err == nil {
			return l
		}
	}
	return launcher{}
}

// openMPIDefaults, for versions 4 and 5, allow more ranks than cores, and keep
// a job of one or two ranks from being bound to one core each. The user's own
// variables and the launcher's arguments override them.
var openMPIDefaults = []string{
	"OMPI_MCA_hwloc_base_binding_policy=none", "OMPI_MCA_rmaps_base_oversubscribe=1",
	"PRTE_MCA_hwloc_default_binding_policy=none", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
}

// command runs a program on some ranks, each with the extra variables. When ctx
// is done the launcher is asked to end, so that it can stop its ranks.
func (l launcher) command(ctx context.Context, ranks int, env []string, program ...string) *exec.Cmd {
	if strings.Contains(program[0], "=") {
		// env would read a path such as build=1/prog as a variable. "nice -n0" only starts it.
		program = slices.Concat([]string{"nice", "-n0", "--"}, program)
	}
	argv := slices.Concat([]string{"env"}, env, program)
	if !l.absent() {
		argv = slices.Concat(l, []string{"-n", strconv.Itoa(ranks)}, argv)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = slices.Concat(openMPIDefaults, os.Environ())
	// The launcher gets a process group of its own. Otherwise Ctrl-C would reach it
	// as well as our SIGTERM, and a second signal cuts its clean-up short.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// threadVariables returns the variables that give every BLAS so many threads.
// For 0 threads there are none, which leaves the choice to the library.
func threadVariables(threads int) []string {
	if threads == 0 {
		return nil
	}
	var env []string
	for _, name := range []string{"OMP", "OPENBLAS", "MKL", "BLIS"} {
		env = append(env, fmt.Sprintf("%s_NUM_THREADS=%d", name, threads))
	}
	return env
}
