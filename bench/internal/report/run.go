package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/gocosma/gocosma/bench/internal/job"
)

// Origin says when and by what a result was made. Older files have none.
type Origin struct {
	Date    string `json:"date,omitempty"` // when bench started, in RFC 3339
	Version string `json:"version,omitempty"`
	JobID   string `json:"job_id,omitempty"`
}

// Run says where, when and by what a row was measured.
type Run struct {
	job.Platform
	Origin
}

// describe returns a line such as "2 nodes, 64 ranks per node, 128 cores, AMD EPYC 7763, gocosma v1.2.0, …".
func (r Run) describe() string {
	return commaList(
		count(r.Nodes, "node"),
		framed("%s per node", count(r.RanksPerNode, "rank")),
		count(r.Cores, "core"),
		r.CPUModel,
		count(r.GPUs, "GPU"),
		r.GPUModel,
		framed("gocosma %s", r.Version),
		r.Date,
		framed("job %s", r.JobID),
	)
}

// setup is what two results must share to be repeats of each other, or points of one curve.
type setup struct{ cpuModel, gpuModel, transport, blas, version string }

func (r Row) setup() setup {
	s := setup{cpuModel: r.CPUModel, gpuModel: r.GPUModel, transport: r.Transport}
	// Go calls a checkout dirty for any new file, such as the results of a study's first job.
	s.version = strings.TrimSuffix(r.Version, "+dirty")
	// On the other back ends the library chooses the threads, by the rank count.
	if r.Backend == "cpu" {
		s.blas = r.BLAS
	}
	return s
}

func (s setup) String() string {
	if s == (setup{}) {
		return "machine and version not recorded"
	}
	return commaList(s.cpuModel, s.gpuModel, s.transport, s.blas, framed("gocosma %s", s.version))
}

// setups lists the distinct setups of some results.
type setups []setup

func setupsOf(timings []timing) (all setups) {
	for _, t := range timings {
		if !slices.Contains(all, t.setup) {
			all = append(all, t.setup)
		}
	}
	return all
}

// tag returns the mark, such as "[2]", that tells a setup from the others. A lone setup has none.
func (all setups) tag(s setup) string {
	if len(all) < 2 {
		return ""
	}
	return fmt.Sprintf("[%d]", slices.Index(all, s)+1)
}

// key returns a line for each setup, after its tag.
func (all setups) key() (lines []string) {
	if len(all) == 1 && all[0] == (setup{}) {
		return nil
	}
	for _, s := range all {
		lines = append(lines, job.Words(all.tag(s), s.String()))
	}
	return lines
}

// count returns "1 node" or "2 nodes", and nothing for 0.
func count(n int, noun string) string {
	if n == 0 {
		return ""
	}
	return english.Plural(n, noun, noun+"s")
}

// framed formats a text, unless it is empty.
func framed(format, text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf(format, text)
}

// commaList joins the texts that are not empty.
func commaList(texts ...string) string {
	return strings.Join(filter(texts, isText), ", ")
}

func isText(s string) bool { return s != "" }
