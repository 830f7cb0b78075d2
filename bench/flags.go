package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/bench/internal/report"
	"github.com/gocosma/gocosma/internal/cli"
	"github.com/gocosma/gocosma/internal/quote"
	"github.com/gocosma/gocosma/internal/settings"
)

// options is a command line that has been read.
type options struct {
	// What is measured.
	suite   string
	scaling report.Scaling
	given   sweep // the lists that were given
	only    *regexp.Regexp
	block   int        // the block size of the block-cyclic layout
	cases   []job.Case // what the fields above select

	// How it is measured.
	reps        int           // 0 leaves it to the suite
	budget      time.Duration // the least time of a case, if budgetGiven
	budgetGiven bool
	apart       bool
	timeout     time.Duration
	threads     int // 0 leaves it to launchSizeFor
	launcher    launcher

	// The paths of the peers.
	scalapack, cosma, cosmaPxgemm string

	// What is done instead of measuring.
	model    bool
	list     bool
	from     []string
	simulate bool

	// The cluster of a simulation. Each is 0 unless given.
	ranksPerNode       int
	flopRate, linkRate float64

	json, csv, plot output

	env     settings.Settings
	log     io.Writer
	started time.Time
}

func parse(arguments []string, out, log io.Writer) (*options, error) {
	o := &options{
		block:    128,
		timeout:  5 * time.Minute,
		launcher: findLauncher(),
		log:      log,
		started:  time.Now(),
	}
	flags := pflag.NewFlagSet("bench", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-")) // the miniapp's spelling
	})
	flags.Usage = func() {
		const heading = "Usage: bench [flags]\n\nTimes every combination of the lists, which replace those of a suite.\n\n"
		fmt.Fprint(out, heading+flags.FlagUsagesWrapped(110))
	}
	o.sweepFlags(flags)
	o.runFlags(flags)
	o.simulationFlags(flags)
	err := cli.Parse(flags, arguments)
	if err != nil {
		return nil, err
	}
	if o.from != nil {
		o.from = append(o.from, flags.Args()...) // as from --from jobs/*.json
		o.warnOfUnusedFlags(flags)
	} else if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %s: separate the values of a list by commas, and put --from before saved files", quote.Value(flags.Arg(0)))
	}
	var settingsErr error
	o.env, settingsErr = settings.FromEnv()
	outputsErr := o.prepareOutputs()
	casesErr := o.chooseCases()
	return o, cmp.Or(settingsErr, outputsErr, casesErr, o.checkSimulation(), o.checkScaling())
}

func (o *options) sweepFlags(flags *pflag.FlagSet) {
	s := &o.given
	flags.Var(cli.Value(&o.suite, cli.Choice("cpu", "gpu", "emulation", "routines", "quick"), "NAME"),
		"suite", "a named set of cases: cpu, gpu, emulation, routines or quick")
	s.routineFlags(flags)
	listFlag(flags, &s.shapes, job.ParseShape, "shapes", "MxNxK, or one size for a cube (default 2048)")
	listFlag(flags, &s.types, asText(cli.Kind), "types", "float, double, zfloat, zdouble (default double)")
	listFlag(flags, &s.transposes, cli.OneOrTwoTransposes, "transposes", "N, T and C: pairs for gemm, single letters for the other routines (default NN and N)")
	listFlag(flags, &s.betas, parseBeta, "betas", "real factors of the old C (default 0)")
	listFlag(flags, &s.data, job.ParseData, "data", "uniform, normal, decaying: the elements of gemm's A and B (default uniform)")
	listFlag(flags, &s.ranks, cli.Range(1, 1<<24), "ranks", "rank counts (default 2)")
	listFlag(flags, &s.backends, cli.Choice(settings.Backends...), "backends", "cpu, gpu, auto, gonum (default cpu)")
	listFlag(flags, &s.layouts, cli.Choice(bothLayouts...), "layouts", "native, block-cyclic (default native)")
	listFlag(flags, &s.variants, parseVariant, "variants", job.VariantNames+"; + joins them; X is a multiple of the operands' size")
	listFlag(flags, &s.peers, cli.Choice(job.ScaLAPACK, job.CublasXt, job.COSMA, job.COSMAOverlap, "none"),
		"peers", "scalapack, cublasxt, cosma, cosma-overlap, none (default the first three)")
	flags.Var(cli.Value(&o.only, parsePattern, "REGEXP"), "only", "keep the cases whose heading matches")
	flags.Var(cli.Value(&o.scaling, cli.Choice(report.Strong, report.Weak), "KIND"), "scaling",
		"plot against the ranks: strong keeps each shape, weak grows its volume with them")
	flags.Var(cli.Value(&s.baseRanks, cli.Range(1, 1<<24), "N"), "base-ranks",
		"with --scaling weak, the rank count that gets --shapes as given (default the fewest of --ranks)")
	flags.Var(cli.Value(&o.block, cli.Range(1, 1<<30), "N"), "block", "the block size of the block-cyclic layout")
}

func (o *options) runFlags(flags *pflag.FlagSet) {
	flags.Var(cli.Value(&o.reps, cli.Count, "N"), "reps", "the fewest warm calls (default 3; 2 in the gpu suite)")
	flags.Func("time", "repeat each case for at least this `DURATION` (default 3s; less in the gpu, emulation and quick suites)", o.setBudget)
	flags.BoolVar(&o.apart, "apart", false, "time our entries one after another, each with all the GPU's memory (default for emulated operands over 8 GiB)")
	flags.Var(cli.Value(&o.timeout, parseDuration, "DURATION"), "timeout", "give up on a half of a case, a peer's program or a simulation after this long")
	flags.Var(cli.Value(&o.threads, cli.Count, "N"), "threads", "BLAS threads of each rank (default 1 on the cpu back end)")
	flags.Func("launcher",
		"the `COMMAND` that starts ranks, with any arguments, or none for goroutines (default srun in an allocation, else mpirun)",
		o.setLauncher)
	flags.StringVar(&o.scalapack, "scalapack", "", "the `PATH` of the ScaLAPACK library (default a search)")
	flags.StringVar(&o.cosma, "cosma", "", "the `PATH` of COSMA's cosma_miniapp")
	flags.StringVar(&o.cosmaPxgemm, "cosma-pxgemm", "", "the `PATH` of COSMA's pxgemm_miniapp")
	flags.BoolVar(&o.list, "list", false, "print the cases and stop")
	flags.BoolVar(&o.model, "model", false, "compute planned words per rank instead of measuring (default 65536 on up to 2²⁰ ranks)")
	flags.StringArrayVar(&o.from, "from", nil, "merge one saved JSON `FILE` or more instead of measuring, as in --from jobs/*.json")
	flags.StringVar(&o.json.path, "json", "", "write the results to a `FILE`, after every case")
	flags.StringVar(&o.csv.path, "csv", "", "write the rows to a `FILE`, after every case")
	flags.StringVar(&o.plot.path, "plot", "", "draw the results in an .svg, .png or .pdf `FILE`")
}

func (o *options) setBudget(s string) error {
	budget, err := parseDuration(s)
	if err != nil {
		return err
	}
	o.budget = budget
	o.budgetGiven = true
	return nil
}

func (o *options) setLauncher(s string) error {
	words := strings.Fields(s)
	if len(words) == 0 || s == "none" {
		o.launcher = launcher{}
		return nil
	}
	o.launcher = words
	_, err := exec.LookPath(words[0])
	return err
}

// listFlag adds a flag of values separated by commas. It may be repeated.
func listFlag[V any](flags *pflag.FlagSet, values *[]V, parse func(string) (V, error), name, usage string) {
	flags.Func(name, "a `LIST` of "+usage, func(s string) error {
		items := strings.Split(strings.Trim(s, ", "), ",")
		for i, item := range items {
			v, err := parse(strings.TrimSpace(item))
			if err != nil && len(items) > 1 {
				return fmt.Errorf("item %d is %s: %w", i+1, quote.Value(item), err)
			}
			if err != nil {
				return err
			}
			*values = append(*values, v)
		}
		return nil
	})
}

// asText makes a parser return the usual spelling of what it reads.
func asText[V fmt.Stringer](parse func(string) (V, error)) func(string) (string, error) {
	return func(s string) (string, error) {
		v, err := parse(s)
		return v.String(), err
	}
}

func parseBeta(s string) (float64, error) {
	z, err := cli.Scalar(s)
	if err != nil || imag(z) != 0 {
		return 0, errors.New("want a finite real number")
	}
	return real(z), nil
}

func parseVariant(s string) (string, error) {
	s = job.TidyVariant(s)
	_, err := job.ParseVariant(s)
	return s, err
}

func parsePattern(s string) (*regexp.Regexp, error) {
	pattern, err := regexp.Compile(s)
	var fault *syntax.Error
	if errors.As(err, &fault) {
		return nil, fmt.Errorf("%v in %s", fault.Code, quote.Value(fault.Expr))
	}
	return pattern, err
}

func parseDuration(s string) (time.Duration, error) {
	d, err := time.ParseDuration(s)
	if err != nil || d < 0 {
		return 0, errors.New("want a time with its unit, such as 500ms or 2m")
	}
	return d, nil
}

func (o *options) prepareOutputs() error {
	if o.plot.path != "" && !slices.Contains(report.PlotFormats, plotFormat(o.plot.path)) {
		return fmt.Errorf("--plot %s: the name must end in .svg, .png or .pdf", quote.Path(o.plot.path))
	}
	return prepareAll(&o.json, &o.csv, &o.plot)
}

// chooseCases applies the flags to the suite, and keeps the cases that --only matches.
func (o *options) chooseCases() error {
	suite, named := suites[o.suite]
	switch {
	case named:
	case o.simulate && o.given.shapes == nil:
		suite = simulatedSuite()
	case o.simulate:
		suite = list(simulated)
	default:
		suite = list(plain)
	}
	var sweeps []sweep
	for _, s := range suite {
		sweeps = append(sweeps, o.adjust(s))
	}
	if err := o.checkRoutines(sweeps); err != nil {
		return err
	}
	for _, c := range expand(sweeps, o.scaling) {
		c.Apart = o.apart || c.WouldCrowdGPU()
		if o.only == nil || o.only.MatchString(c.Product.String()) {
			o.cases = append(o.cases, c)
		}
	}
	if len(o.cases) == 0 {
		return fmt.Errorf("no case matches --only %s: --list shows their headings", quote.Value(fmt.Sprint(o.only)))
	}
	return nil
}

// adjust returns one sweep of a suite as the flags change it.
func (o *options) adjust(s sweep) sweep {
	if o.model {
		s.ranks = modelRanks()
		if o.suite == "" {
			s.shapes = cubes(65536)
		}
	}
	s = o.given.over(s)
	if o.simulate {
		s.peers = nil
		// No schedule depends on these.
		s.betas = plain.betas
		s.data = plain.data
	}
	if o.reps != 0 {
		s.effort.Reps = o.reps
	}
	if o.budgetGiven {
		s.effort.Seconds = o.budget.Seconds()
	}
	return s
}

// modelRanks returns the powers of two, and between them counts that factor less
// well: 2, 3, 4, 6, 8, 12, 16, 25, 32, 50 and so on.
func modelRanks() (ranks []int) {
	for p := 2; p < 1<<20; p *= 2 {
		ranks = append(ranks, p, p+p/2+p/16)
	}
	return append(ranks, 1_000_000, 1<<20)
}
