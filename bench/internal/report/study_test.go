package report

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/bench/internal/job"
)

func cubeOn(size, ranks int) job.Product {
	shape := job.Shape{M: size, N: size, K: size}
	return job.Product{Backend: "cpu", Type: "double", Shape: shape, Base: shape, Transpose: "NN", Ranks: ranks}
}

func runOf(jobID string) Run {
	return Run{
		Platform: job.Platform{Nodes: 2, RanksPerNode: 4, Cores: 16, RanksPerCore: 0.5, CPUModel: "Zen", BLAS: "BLIS, 1 thread"},
		Origin:   Origin{Date: "2026-01-02T03:04:05Z", Version: "v1.2.0", JobID: jobID},
	}
}

// jobOf returns the results of a job that timed the library on one product, beside a floor of 1 ms.
func jobOf(p job.Product, run Run, times ...float64) *Results {
	r := &Results{Format: Format}
	r.Add(p, []job.Series{
		seriesOf(job.Ours, job.Native, "", job.Correct, times...),
		seriesOf(job.Floor, "", job.Cube, job.Unchecked, 1),
	}, run)
	return r
}

// reread saves some results, each in a file of its own, and reads them all.
func reread(t *testing.T, jobs ...*Results) *Results {
	var paths []string
	dir := t.TempDir()
	for i, r := range jobs {
		data, err := r.JSON()
		require.NoError(t, err)
		path := filepath.Join(dir, fmt.Sprint(i, ".json"))
		require.NoError(t, os.WriteFile(path, data, 0o600))
		paths = append(paths, path)
	}
	all, err := Read(paths...)
	require.NoError(t, err)
	return all
}

func merged(t *testing.T, scaling Scaling, jobs ...*Results) *Results {
	all := reread(t, jobs...)
	_, err := all.ChooseScaling(scaling)
	require.NoError(t, err)
	return all
}

func oursIn(r *Results) []Row {
	return filter(r.Rows, func(row Row) bool { return row.Name == job.Ours })
}

func efficienciesIn(r *Results) (efficiencies []float64) {
	for _, row := range oursIn(r) {
		efficiencies = append(efficiencies, row.Parallel)
	}
	return efficiencies
}

func printed(r *Results) string {
	var out strings.Builder
	r.Print(&out)
	return out.String()
}

// csvLines returns each line of r's CSV by the headings of its columns.
func csvLines(t *testing.T, r *Results) (lines []map[string]string) {
	data, err := r.CSV()
	require.NoError(t, err)
	records, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	require.NoError(t, err)
	for _, record := range records[1:] {
		line := map[string]string{}
		for i, heading := range records[0] {
			line[heading] = record[i]
		}
		lines = append(lines, line)
	}
	return lines
}

// strongStudy does 2000 MFLOP in 100, 62.5 and 50 ms, which is 20, 32 and 40 GFLOP/s, or 10, 8 and 5 for each rank.
func strongStudy(t *testing.T) *Results {
	return merged(t, Strong,
		jobOf(cubeOn(1000, 8), runOf("13"), 50),
		jobOf(cubeOn(1000, 2), runOf("11"), 100),
		jobOf(cubeOn(1000, 4), runOf("12"), 900, 80, 62.5, 50, 1),
	)
}

// weakStudy does 2000 MFLOP for each rank in 100, 125 and 200 ms, which is 20, 16 and 10 GFLOP/s.
func weakStudy(t *testing.T) *Results {
	return merged(t, Weak,
		jobOf(cubeOn(3000, 27), runOf("3"), 200),
		jobOf(cubeOn(1000, 1), runOf("1"), 100),
		jobOf(cubeOn(2000, 8), runOf("2"), 125),
	)
}

func TestStrongEfficiencyAcrossJobs(t *testing.T) {
	r := strongStudy(t)
	assert.InDeltaSlice(t, []float64{1, 0.8, 0.5}, efficienciesIn(r), 1e-12)
	assert.Equal(t, 0.625, oursIn(r)[1].OverFewestRanks)
	assert.Regexp(t, `gocosma native +4 +2 +1000x1000x1000 +1 +62.50 +48% +32.00 +8.00 +80.0%`, printed(r))

	lines := csvLines(t, r)
	assert.Subset(t, lines[7], map[string]string{"name": "gocosma", "ranks": "8", "efficiency": "0.5", "efficiency_base_ranks": "2"})
	assert.Subset(t, lines[6], map[string]string{"name": "floor", "efficiency": ""})
}

func TestWeakEfficiencyAcrossJobs(t *testing.T) {
	assert.InDeltaSlice(t, []float64{1, 0.8, 0.5}, efficienciesIn(weakStudy(t)), 1e-12)

	// 2% more on each side is 6.1208% more work in the same time.
	rounded := merged(t, Weak, jobOf(cubeOn(1000, 1), Run{}, 100), jobOf(cubeOn(2040, 8), Run{}, 100))
	assert.InDeltaSlice(t, []float64{1, 1.061208}, efficienciesIn(rounded), 1e-12)
}

func TestOnlyAStudyHasEfficiency(t *testing.T) {
	r := merged(t, "", jobOf(cubeOn(1000, 1), Run{}, 100), jobOf(cubeOn(1000, 2), Run{}, 60))
	assert.Equal(t, []float64{0, 0}, efficienciesIn(r))
	assert.Equal(t, 0.6, oursIn(r)[1].OverFewestRanks)
	assert.NotContains(t, printed(r), "efficiency")
}

func TestAFailedJobIsNoBase(t *testing.T) {
	failed := &Results{Format: Format}
	failed.Add(cubeOn(1000, 1), []job.Series{seriesOf(job.Ours, job.Native, "", job.Wrong, 1)}, Run{})
	r := merged(t, Strong, failed, jobOf(cubeOn(1000, 2), Run{}, 100), jobOf(cubeOn(1000, 4), Run{}, 100))
	assert.InDeltaSlice(t, []float64{0, 1, 0.5}, efficienciesIn(r), 1e-12)
	assert.Equal(t, 2, oursIn(r)[2].BaseRanks)
}

func TestRepeatedJobsAreOnePoint(t *testing.T) {
	for name, run := range map[string]func(string) Run{"recorded": runOf, "older files": func(string) Run { return Run{} }} {
		r := merged(t, Strong,
			jobOf(cubeOn(1000, 1), run("1"), 80, 80, 80, 80, 80, 80),
			jobOf(cubeOn(1000, 1), run("2"), 100),
			jobOf(cubeOn(1000, 1), run("3"), 200),
			jobOf(cubeOn(1000, 2), run("4"), 100),
		)
		assert.Len(t, casesOf(r.Rows), 4, name)
		assert.InDeltaSlice(t, []float64{1.25, 1, 0.5, 0.5}, efficienciesIn(r), 1e-12, name)
		assertPoints(t, []point{{at: 1, value: 20, low: 10, high: 25}, exact(2, 20)}, r.charts()[0].panels[0].traces[0])
		assert.Regexp(t, `1000x1000x1000 +3 +100 +120%`, printed(r), name)
	}
}

func TestAMergedFileMayBeReadBesideItsParts(t *testing.T) {
	first := jobOf(cubeOn(1000, 1), runOf("1"), 100)
	second := jobOf(cubeOn(1000, 2), runOf("2"), 60)
	all := merged(t, Strong, first, second)
	assert.Equal(t, all.Rows, merged(t, Strong, second, all, first, first).Rows)
}

func TestEachRowKeepsItsOwnRun(t *testing.T) {
	r := strongStudy(t)
	for i, jobID := range []string{"11", "12", "13"} {
		assert.Equal(t, runOf(jobID), oursIn(r)[i].Run)
	}
	assert.Contains(t, printed(r), "2 nodes, 4 ranks per node, 16 cores, Zen, gocosma v1.2.0, 2026-01-02T03:04:05Z, job 12\n")
	assert.Subset(t, csvLines(t, r)[0], map[string]string{
		"nodes": "2", "ranks_per_node": "4", "cores": "16", "cpu_model": "Zen", "gpu_model": "", "gpus": "",
		"date": "2026-01-02T03:04:05Z", "version": "v1.2.0", "job_id": "11",
	})
	assert.Empty(t, r.Warnings())
}

func TestUnlikeJobsAreSeparateCurves(t *testing.T) {
	for name, change := range map[string]func(*Run){
		"CPU":        func(r *Run) { r.CPUModel = "Xeon" },
		"GPU":        func(r *Run) { r.GPUModel = "H100" },
		"MPI":        func(r *Run) { r.Transport = "MPICH" },
		"threads":    func(r *Run) { r.BLAS = "BLIS, 4 threads" },
		"version":    func(r *Run) { r.Version = "v1.3.0" },
		"older file": func(r *Run) { *r = Run{} },
	} {
		other := runOf("2")
		change(&other)
		r := merged(t, Strong,
			jobOf(cubeOn(1000, 1), runOf("1"), 100), jobOf(cubeOn(1000, 2), runOf("1"), 100),
			jobOf(cubeOn(1000, 1), other, 10), jobOf(cubeOn(1000, 2), other, 5),
		)
		assert.InDeltaSlice(t, []float64{1, 1, 0.5, 1}, efficienciesIn(r), 1e-12, name)
		assert.Subset(t, namesIn(r.charts()[0].panels[0]), []string{"gocosma native [1]", "gocosma native [2]"}, name)
		require.Len(t, r.Warnings(), 1, name)
		assert.Contains(t, r.Warnings()[0], "kept apart", name)
	}
}

func TestBlockSizesAreSeparateCurves(t *testing.T) {
	r := &Results{Scaling: Strong}
	for _, ranks := range []int{1, 2} {
		for _, block := range []int{32, 128} {
			s := seriesOf(job.Ours, job.BlockCyclic, "", job.Correct, 10)
			s.Block = block
			r.Add(cubeOn(1000, ranks), []job.Series{s}, Run{})
		}
	}
	assert.Subset(t, namesIn(r.charts()[0].panels[0]), []string{"gocosma block-cyclic, blocks of 32", "gocosma block-cyclic, blocks of 128"})
}

func TestOlderFilesOfUnlikeMachinesGetAWarning(t *testing.T) {
	first := jobOf(cubeOn(1000, 1), Run{}, 100)
	first.Machine = []string{"transport: MPICH", "cpu: MKL"}
	second := jobOf(cubeOn(1000, 2), Run{}, 60)
	second.Machine = []string{"transport: MPICH", "cpu: BLIS"}
	warnings := reread(t, first, second).Warnings()
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "cpu: MKL\n  cpu: BLIS")
}

// productsFrom reads such a text as "1000@1 2000x1000x1000@2".
func productsFrom(t *testing.T, text string) (products []job.Product) {
	for word := range strings.FieldsSeq(text) {
		shape, ranks, _ := strings.Cut(word, "@")
		p := cubeOn(1, 1)
		_, err := fmt.Sscan(ranks, &p.Ranks)
		require.NoError(t, err)
		p.Shape, err = job.ParseShape(shape)
		require.NoError(t, err)
		products = append(products, withoutBase(p))
	}
	return products
}

func TestWhichShapesAreWeakScaling(t *testing.T) {
	for name, c := range map[string]struct {
		given string
		want  []string
	}{
		"one size":             {given: "1000@1 1000@2", want: []string{"1000@1", "1000@2"}},
		"one size, close":      {given: "1000@64 1000@65", want: []string{"1000@64", "1000@65"}},
		"one rank count":       {given: "1000@4 1010@4", want: []string{"1000@4", "1010@4"}},
		"rounded by hand":      {given: "8192@8 4096@1 5000@2 6400@4", want: []string{"4096@1 5000@2 6400@4 8192@8"}},
		"equal memory":         {given: "1000@1 2000@4 4000@16", want: []string{"1000@1 2000@4 4000@16"}},
		"one side grows":       {given: "100x100x100@1 100x100x400@4", want: []string{"100x100x100@1 100x100x400@4"}},
		"a thin side":          {given: "1000x1000x2@1 1260x1260x3@2", want: []string{"1000x1000x2@1 1260x1260x3@2"}},
		"too fast":             {given: "1000@1 2000@2", want: []string{"1000@1", "2000@2"}},
		"two laws":             {given: "1000@1 2000@4 4000@64", want: []string{"1000@1 2000@4", "4000@64"}},
		"two close studies":    {given: "1000@1 1020@1 2040@8 2000@8", want: []string{"1000@1 2000@8", "1020@1 2040@8"}},
		"two of the same work": {given: "200@1 100x200x400@1 200x400x800@8 400@8", want: []string{"200@1 400@8", "100x200x400@1 200x400x800@8"}},
	} {
		var want []ladder
		for _, text := range c.want {
			want = append(want, productsFrom(t, text))
		}
		assert.Equal(t, want, laddersOf(productsFrom(t, c.given), Weak), name)
	}
	assert.Contains(t, ladder(productsFrom(t, "1000@1 2000@4")).describe(Weak), "equal memory per rank")
	assert.Contains(t, ladder(productsFrom(t, "1000@1 2000@8")).describe(Weak), "equal work per rank")
}

func TestTheShapesMustBearOutTheScaling(t *testing.T) {
	for _, c := range []struct {
		sizes              string
		saved, asked, want Scaling
		warning, fault     string
	}{
		{sizes: "1000@1 1000@2", saved: Weak, asked: Weak, fault: "do not grow with the ranks (1000x1000x1000 on 1 rank, 1000x1000x1000 on 2 ranks)"},
		{sizes: "1000@1 1000@2", saved: Weak, want: Strong, warning: "--base-ranks"},
		{sizes: "1000@1 1000@2", saved: Weak, asked: Strong, want: Strong},
		{sizes: "1000@4 1000@4", saved: Weak, want: Weak, warning: "needs two rank counts"},
		{sizes: "1000@1 2000@8", asked: Weak, want: Weak},
		{sizes: "1000@1 2000@8", asked: Strong, fault: "which is weak scaling"},
		{sizes: "1000@1 9000@8", asked: Weak, fault: "neither the work nor the memory"},
		{sizes: "1000@1 9000@8", asked: Strong, fault: "no shape was timed on two rank counts"},
		{sizes: "1000@1 9000@8", saved: Weak, want: Weak, warning: "saved as weak scaling, but"},
		{sizes: "1000@1 2000@8 500@2", asked: Weak, want: Weak, warning: "500x500x500 on 2 ranks is in no study"},
	} {
		var jobs []*Results
		for i, p := range productsFrom(t, c.sizes) {
			r := jobOf(p, runOf(fmt.Sprint(i)), 10)
			r.Scaling = c.saved
			jobs = append(jobs, r)
		}
		r := reread(t, jobs...)
		warnings, err := r.ChooseScaling(c.asked)
		if c.fault != "" {
			assert.ErrorContains(t, err, c.fault, "%+v", c)
			continue
		}
		require.NoError(t, err, "%+v", c)
		assert.Equal(t, c.want, r.Scaling, "%+v", c)
		assert.Equal(t, c.warning == "", warnings == nil, "%+v: %v", c, warnings)
		assert.Contains(t, strings.Join(warnings, "\n"), c.warning)
		isWeakStudy := strings.Contains(r.charts()[0].title, "weak scaling")
		assert.Equal(t, strings.HasPrefix(c.sizes, "1000@1 2000@8"), isWeakStudy, "%+v", c)
	}
}

func TestSimulationsAreStudiesToo(t *testing.T) {
	simulate := func(ranks int, ms float64) *Results {
		r := &Results{Format: Format}
		cluster := Cluster{Simulator: "SimGrid", RanksPerNode: 1, FlopRate: 1e11, LinkRate: 1e12}
		r.AddSimulation(Simulation{Product: cubeOn(1000, ranks), Entry: job.Entry{Layout: job.Native}, Cluster: cluster, Simulated: ms, Predicted: 20})
		return r
	}
	r := merged(t, Strong, simulate(4, 10), simulate(1, 20), simulate(4, 10))
	require.Len(t, r.Simulations, 2)
	assert.Subset(t, csvLines(t, r)[1], map[string]string{"ranks": "4", "efficiency": "0.5", "block": ""})
	c := r.charts()[0]
	assert.Contains(t, c.notes[0], "not measured")
	assert.Equal(t, []string{"native", "native, predicted", "hardware ceiling", "ideal"}, namesIn(c.panels[0]))
	assertPoints(t, []point{exact(1, 100), exact(4, 400)}, c.panels[0].traces[2])
}
