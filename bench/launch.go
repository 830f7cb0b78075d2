package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gocosma/gocosma/bench/internal/job"
)

// launcher is a command that starts ranks when given -n and a program. Without
// one, the ranks are goroutines.
type launcher []string

func findLauncher() launcher {
	// A peer's step starts while the sleeping ranks of ours still hold their CPUs.
	candidates := []launcher{{"srun", "--overlap"}, {"mpirun"}, {"mpiexec"}}
	if os.Getenv("SLURM_JOB_ID") == "" {
		candidates = candidates[1:]
	}
	for _, l := range candidates {
		if _, err := exec.LookPath(l[0]); err == nil {
			return l
		}
	}
	return nil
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
		// env would take this path for a variable, so a program that does nothing else starts it.
		program = slices.Concat([]string{"nice", "-n0", "--"}, program)
	}
	argv := slices.Concat([]string{"env"}, env, program)
	if l != nil {
		argv = slices.Concat(l, []string{"-n", strconv.Itoa(ranks)}, argv)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = slices.Concat(openMPIDefaults, os.Environ())
	// Out of the terminal's group: a second signal would cut the launcher's clean-up short.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// threadVariables sets the threads of every BLAS, or nothing if there are 0.
func threadVariables(threads int) (env []string) {
	for _, name := range []string{"OMP", "OPENBLAS", "MKL", "BLIS"} {
		if threads > 0 {
			env = append(env, fmt.Sprintf("%s_NUM_THREADS=%d", name, threads))
		}
	}
	return env
}

// teamSize is what the cases of one launch have in common.
type teamSize struct{ ranks, threads int }

// team is a running launch of bench's own ranks.
type team struct {
	teamSize
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
	log      io.Writer
	stop     context.CancelFunc
}

func startTeam(ctx context.Context, l launcher, size teamSize, log io.Writer) (*team, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	goroutines := 0
	if l == nil {
		goroutines = size.ranks
	}
	ctx, stop := context.WithCancel(ctx)
	t := &team{teamSize: size, log: log, stop: stop}
	t.cmd = l.command(ctx, size.ranks, threadVariables(size.threads), self, workerArgument, strconv.Itoa(goroutines))
	output, stdout := io.Pipe()
	t.cmd.Stdout, t.cmd.Stderr, t.replies = stdout, log, bufio.NewReader(output)
	if t.requests, err = t.cmd.StdinPipe(); err == nil {
		err = t.cmd.Start()
	}
	if err != nil {
		stop()
		return nil, err
	}
	go func() { stdout.CloseWithError(t.cmd.Wait()) }()
	return t, nil
}

// ask sends a request and awaits its reply. After an error the team has ended.
func (t *team) ask(request job.Request, timeout time.Duration) (reply job.Reply, err error) {
	timer := time.AfterFunc(timeout, t.stop)
	// If the ranks are gone, their exit status says more than the broken pipe.
	_ = json.NewEncoder(t.requests).Encode(request)
	line, err := t.nextReply()
	switch {
	case !timer.Stop():
		err = fmt.Errorf("timed out after %v (--timeout)", timeout)
	case err != nil:
		err = fmt.Errorf("the ranks ended early: %w", err)
	default:
		err = json.Unmarshal([]byte(line), &reply)
	}
	if err != nil {
		t.stop()
		_, _ = io.Copy(t.log, t.replies)
	}
	return reply, err
}

// nextReply logs what else the ranks print before it.
func (t *team) nextReply() (string, error) {
	for {
		line, err := t.replies.ReadString('\n')
		if _, reply, found := strings.Cut(line, job.ReplyMark); found && err == nil {
			return reply, nil
		}
		if fmt.Fprint(t.log, line); err != nil {
			return "", err
		}
	}
}

// close lets the ranks finish, and waits for them.
func (t *team) close(timeout time.Duration) error {
	defer t.stop()
	defer time.AfterFunc(timeout, t.stop).Stop()
	_ = t.requests.Close() // fails only if the ranks are gone, which their status tells
	if _, err := t.nextReply(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("the launch of %d ranks ended badly: %w", t.ranks, err)
	}
	return nil
}
