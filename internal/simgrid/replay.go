package simgrid

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/quote"
)

// Cluster is a simulated machine. Each node has one full-duplex link to a switch
// that never blocks, and the ranks fill the nodes in order.
type Cluster struct {
	Ranks, RanksPerNode int
	// FlopRate is a rank's, in flop/s. LinkRate is a node's in each direction, in bytes/s.
	FlopRate, LinkRate float64
}

// Nodes counts the cluster's nodes.
func (c Cluster) Nodes() int { return dense.Ceil(c.Ranks, c.RanksPerNode) }

// platform returns SimGrid's description of the cluster. A hop to or from the switch
// takes 1 µs. A message within a node has 200 GB/s to itself.
func (c Cluster) platform() string {
	return fmt.Sprintf(`<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="cluster" prefix="node" suffix="" radical="0-%d" speed="%ff" core="%d"
           bw="%fBps" lat="1us" sharing_policy="SPLITDUPLEX" loopback_bw="200GBps" loopback_lat="0.3us"/>
</platform>
`, c.Nodes()-1, c.FlopRate, c.RanksPerNode, c.LinkRate)
}

// hosts returns the name of each rank's node, one on a line.
func (c Cluster) hosts() string {
	var lines strings.Builder
	for rank := range c.Ranks {
		fmt.Fprintf(&lines, "node%d\n", rank/c.RanksPerNode)
	}
	return lines.String()
}

var configuration = []string{
	// Messages share a link fairly and get all of its rate, with none of TCP's
	// windows or acknowledgements.
	"--cfg=network/model:CM02",
	"--cfg=network/crosstraffic:0",
	"--cfg=network/TCP-gamma:0",
	// Events within 10 ns are taken together.
	"--cfg=surf/precision:1e-8",
	// To post or to receive a message costs a rank 0.5 µs.
	"--cfg=smpi/os:0:5e-7:0",
	"--cfg=smpi/ois:0:5e-7:0",
	"--cfg=smpi/or:0:5e-7:0",
	// No send is complete before it has been received.
	"--cfg=smpi/send-is-detached-thresh:0",
	// Simulated buffers take no real memory.
	"--cfg=smpi/shared-malloc:global",
}

// Simulator is an installed SimGrid.
type Simulator struct {
	// Name has its version, as in "SimGrid 3.32".
	Name    string
	smpirun string
}

// Find looks for SimGrid's smpirun on the PATH.
func Find(ctx context.Context) (Simulator, error) {
	path, err := exec.LookPath("smpirun")
	if err != nil {
		return Simulator{}, errors.New("SimGrid's smpirun is not on the PATH: install SimGrid, which Debian and Ubuntu call libsimgrid-dev")
	}
	output, err := exec.CommandContext(ctx, path, "-version").Output()
	if err != nil {
		return Simulator{}, fmt.Errorf("%s -version: %w", quote.Path(path), err)
	}
	line, _, _ := strings.Cut(string(output), "\n")
	return Simulator{Name: strings.Replace(line, " version", "", 1), smpirun: path}, nil
}

var simulationTime = regexp.MustCompile(`Simulation time ([0-9]+\.[0-9]+)`)

// Replay returns the simulated seconds of the trace in a directory, to a microsecond.
// The directory must be the caller's own, since SimGrid's other files go there too.
func (s Simulator) Replay(ctx context.Context, dir string, c Cluster) (seconds float64, err error) {
	const platformName, hostsName = "cluster.xml", "hosts"
	for name, text := range map[string]string{platformName: c.platform(), hostsName: c.hosts()} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			return 0, err
		}
	}
	// SimGrid keeps every rank's file open, and Go gives a child the lower limit on files.
	const withManyFiles = `ulimit -n "$(ulimit -Hn)"; exec "$0" "$@"`
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", withManyFiles, s.smpirun,
		"-np", strconv.Itoa(c.Ranks), "-platform", platformName, "-hostfile", hostsName, "-replay", indexName)
	cmd.Args = append(cmd.Args, configuration...)
	// smpirun splits paths at spaces, so it gets only relative ones.
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "TMPDIR=.")
	// It is a script, and the simulation is its child.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	output, err := cmd.CombinedOutput()
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	match := simulationTime.FindSubmatch(output)
	if match == nil {
		return 0, fmt.Errorf("SimGrid did not finish the replay: %s", complaint(string(output), err))
	}
	return strconv.ParseFloat(string(match[1]), 64)
}

var graveLine = regexp.MustCompile(`(?m)^.*/(CRITICAL|ERROR)\] *(.+)$`)

// complaint picks from the log of a failed replay the line that says why.
func complaint(log string, exit error) string {
	match := graveLine.FindStringSubmatch(log)
	log = strings.TrimSpace(log)
	switch {
	case match != nil:
		return match[2]
	case log != "":
		return log[strings.LastIndex(log, "\n")+1:]
	case exit != nil:
		return exit.Error()
	}
	return "it printed nothing"
}
