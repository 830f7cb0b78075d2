package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gocosma/gocosma/internal/cli"
	"github.com/gocosma/gocosma/internal/cli/level3"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/quote"
	"github.com/gocosma/gocosma/internal/settings"
)

// options is the command line.
type options struct {
	// The product.
	routine      level3.Routine
	routineFlags level3.Flags
	m, n, k      int
	kind         dense.Kind
	transposes   cli.Transposes
	alpha, beta  complex128

	// The paths of its files.
	a, b, c string
	out     string

	// Its plan and layout.
	steps                  string
	blockA, blockB, blockC cli.Pair
	grid                   cli.Pair
	algorithm              string

	// How it is run.
	ranks       int // 0 unless given
	repetitions int
	backend     string
	memory      int64
	threeM      bool
	emulation   bool
	onDevice    bool

	// The machine. Each is 0 unless given.
	ranksPerNode       int
	flopRate, linkRate float64

	// What is done and printed.
	test     bool
	json     bool
	planOnly bool
	schedule int    // the rank, if given
	trace    string // the directory
	doctor   bool
	help     bool

	flags     *pflag.FlagSet
	arguments []string // the value of every flag, for comparing ranks
}

func newOptions() *options {
	block := cli.Pair{Rows: 128, Cols: 128}
	o := &options{
		routine:      level3.Gemm,
		routineFlags: level3.Flags{Side: level3.Left, Uplo: level3.Lower, Diag: level3.NonUnit},
		m:            1000, n: 1000, k: 1000,
		kind:   dense.Float64,
		alpha:  1,
		blockA: block, blockB: block, blockC: block,
		repetitions: 2,
		flags:       pflag.NewFlagSet("miniapp", pflag.ContinueOnError),
	}
	f := o.flags
	f.SortFlags = false
	f.SetOutput(io.Discard)
	f.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "-", "_"))
	})

	f.Var(cli.Value(&o.routine, level3.ParseRoutine, "NAME"), "routine", "gemm, symm, hemm, syrk, herk, syr2k, her2k, trmm or trsm")
	f.VarP(cli.Value(&o.m, cli.Size, "N"), "m_dim", "m", "rows of op(A) and C")
	f.VarP(cli.Value(&o.n, cli.Size, "N"), "n_dim", "n", "columns of op(B) and C")
	f.VarP(cli.Value(&o.k, cli.Size, "N"), "k_dim", "k", "columns of op(A) and rows of op(B)")
	f.VarP(cli.Value(&o.kind, cli.Kind, "TYPE"), "type", "t", "float, double, zfloat or zdouble")
	f.Var(cli.Value(&o.transposes, cli.OneOrTwoTransposes, "XY"), "transpose", "N, T or C for A and for B; one letter in the other routines (default NN)")
	f.Var(cli.Value(&o.routineFlags.Side, level3.ParseSide, "SIDE"), "side", "symm, hemm, trmm and trsm: A is on the left or right")
	f.Var(cli.Value(&o.routineFlags.Uplo, level3.ParseUplo, "HALF"), "uplo", "all but gemm: the triangle that is used, lower or upper")
	f.Var(cli.Value(&o.routineFlags.Diag, level3.ParseDiag, "DIAG"), "diag", "trmm and trsm: the diagonal of A is nonunit or unit")
	f.Var(cli.Value(&o.alpha, cli.Scalar, "X"), "alpha", "factor of the product, such as 0.5 or 1+2i")
	f.Var(cli.Value(&o.beta, cli.Scalar, "X"), "beta", "factor of the old C (default 0, or 1 with --c)")
	f.Lookup("alpha").DefValue = "1" // and not (1+0i)

	f.Var(cli.Value(&o.a, path, "FILE"), "a", "read A from a .npy file, with its sizes and type")
	f.Var(cli.Value(&o.b, path, "FILE"), "b", "read B likewise")
	f.Var(cli.Value(&o.c, path, "FILE"), "c", "read the old C likewise")
	f.Var(cli.Value(&o.out, path, "FILE"), "out", "write C to a .npy file")

	f.StringVarP(&o.steps, "steps", "s", "", "start the plan with these `STEPS`, such as sm2,pn2,pk2")
	f.Var(cli.Value(&o.blockA, cli.Block, "R,C"), "block_a", "block-cyclic layout: block size of A")
	f.Var(cli.Value(&o.blockB, cli.Block, "R,C"), "block_b", "block-cyclic layout: block size of B")
	f.Var(cli.Value(&o.blockC, cli.Block, "R,C"), "block_c", "block-cyclic layout: block size of C")
	f.VarP(cli.Value(&o.grid, cli.Grid, "R,C"), "p_grid", "p", "block-cyclic layout: grid of ranks (default 1,ranks)")
	f.Var(cli.Value(&o.algorithm, algorithm, "NAME"), "algorithm", "block-cyclic layout: cosma or both, for COSMA's scripts")

	f.Var(cli.Value(&o.ranks, cli.Range(1, 1<<24), "N"), "ranks", "without a launcher, run this many ranks as goroutines")
	f.VarP(cli.Value(&o.repetitions, cli.Count, "N"), "n_rep", "r", "timed runs after the warm-up; files get one run in all unless it is given")
	f.Var(cli.Value(&o.backend, cli.Choice(settings.Backends...), "NAME"), "backend", "auto, cpu, gpu or gonum (default COSMA_BACKEND, or auto)")
	f.Var(cli.Value(&o.memory, settings.ParseMemory, "SIZE"), "memory", "most memory per rank, such as 512MiB (default what the node has)")
	f.BoolVar(&o.threeM, "3m", false, "compute a complex product from three real ones: faster, less accurate")
	f.BoolVar(&o.emulation, "emulation", false, "compute large products on the GPU's INT8 tensor cores, within a proven bound (default COSMA_EMULATION)")
	f.BoolVar(&o.onDevice, "on_device", false, "keep the matrices in GPU memory")

	f.Var(cli.Value(&o.ranksPerNode, cli.Range(1, 1<<24), "N"), "ranks_per_node", "with --plan --ranks N, the ranks on each node (default 1)")
	f.Var(cli.Value(&o.flopRate, cli.FlopRate, "RATE"), "flop_rate", "plan for this arithmetic per rank, such as 55TFLOP/s (default COSMA_FLOP_RATE)")
	f.Var(cli.Value(&o.linkRate, cli.LinkRate, "RATE"), "link_rate", "plan for this link per node, such as 25GB/s (default COSMA_LINK_RATE)")

	f.BoolVar(&o.test, "test", false, "check the product, and fail if it is wrong")
	f.BoolVar(&o.json, "json", false, "print the report as one JSON object")
	f.BoolVar(&o.planOnly, "plan", false, "print the plan and stop; with --ranks N, for a machine that need not exist")
	f.Var(cli.Value(&o.schedule, cli.Range(0, 1<<24-1), "RANK"), "schedule", "with --plan, also list what this rank would do")
	f.Var(cli.Value(&o.trace, directory, "DIR"), "trace", "with --plan --ranks N, write all schedules there for SimGrid to replay")
	f.BoolVar(&o.doctor, "doctor", false, "report on the launcher, MPI, BLAS and GPUs, and try each type")
	f.BoolVarP(&o.help, "help", "h", false, "print this list")
	return o
}

func printUsage() error {
	_, err := fmt.Print("Usage: [mpirun -n P | srun -n P] miniapp [flags]\n\n" +
		"Computes C = alpha·op(A)·op(B) + beta·C on random matrices or .npy files, and times it.\n" +
		"--routine runs another level-3 routine on random matrices, with the sizes that BLAS gives it.\n\n" +
		newOptions().flags.FlagUsages())
	return err
}

func path(s string) (string, error) {
	if s == "" || strings.HasPrefix(s, "--") {
		return "", errors.New("want the name of a .npy file")
	}
	return s, nil
}

func directory(s string) (string, error) {
	if s == "" || strings.HasPrefix(s, "--") {
		return "", errors.New("want the name of a directory")
	}
	return s, nil
}

func algorithm(s string) (string, error) {
	name, err := cli.Choice("cosma", "both", "scalapack")(s)
	if name == "scalapack" {
		err = errors.New("the miniapp runs only its own product: use cosma, and time ScaLAPACK with the bench command")
	}
	return name, err
}

// parseFlags returns options even with an error.
func parseFlags(args []string) (*options, error) {
	o := newOptions()
	err := cli.Parse(o.flags, args)
	if err != nil {
		return o, usageError{err}
	}
	if o.c != "" && !o.given("beta") {
		o.beta = 1
	}
	o.flags.VisitAll(func(f *pflag.Flag) {
		o.arguments = append(o.arguments, "--"+f.Name+"="+f.Value.String())
	})
	return o, o.validate()
}

func (o *options) validate() error {
	if o.help {
		return nil
	}
	if err := o.checkRoutine(); err != nil {
		return err
	}
	anyFile := o.given("a", "b", "c", "out")
	bothInputs := o.a != "" && o.b != ""
	switch {
	case o.flags.NArg() > 0:
		return usagef("unexpected argument %s: every value follows its flag, with no space in a pair such as 2,4", quote.Value(o.flags.Arg(0)))
	case o.doctor && (o.planOnly || anyFile):
		return usagef("--doctor runs products of its own: use it without --plan and without files")
	case o.given("schedule") && !o.planOnly:
		return usagef("--schedule needs --plan")
	case o.given("ranks_per_node") && !o.isOnPaper():
		return usagef("--ranks_per_node describes a machine on paper, and needs --plan --ranks N: real ranks find their own nodes")
	case o.given("trace") && !o.isOnPaper():
		return usagef("--trace needs --plan --ranks N")
	case anyFile && !bothInputs:
		return usagef("files need both --a and --b")
	case bothInputs && o.c == "" && o.beta != 0:
		return usagef("--beta %s needs the old C: add --c", cli.FormatScalar(o.beta))
	case o.onDevice && (o.backend == "cpu" || o.backend == "gonum"):
		return usagef("--on_device contradicts --backend %s", o.backend)
	}
	return nil
}

// isOnPaper reports whether the plan is for a machine that need not exist.
func (o *options) isOnPaper() bool { return o.planOnly && o.ranks > 0 }

// given reports whether any of the flags is on the command line.
func (o *options) given(names ...string) bool { return slices.ContainsFunc(names, o.flags.Changed) }
