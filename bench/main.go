// Bench measures the library beside the hardware's floor and its peers, over
// shapes, types, layouts, rank counts and back ends. It starts the ranks itself.
//
//	bench --suite quick
//	bench --shapes 4096 --ranks 1,2,4,8 --scaling strong --plot scaling.svg
//	bench --from jobs/*.json --plot scaling.svg
//	bench --model --shapes 65536 --plot model.svg
//	bench --simulate --shapes 65536 --ranks 16,64 --plot simulated.svg
//
// See docs/bench.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/bench/internal/report"
	"github.com/gocosma/gocosma/bench/internal/worker"
	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/internal/quote"
	"github.com/gocosma/gocosma/internal/version"
)

// workerArgument starts bench as one of its own ranks. It is followed by the
// number of goroutine ranks, or 0 for MPI.
const workerArgument = "internal-worker"

func main() {
	if len(os.Args) == 3 && os.Args[1] == workerArgument {
		if err := work(os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
			mpi.Abort(1)
		}
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// work is the life of a process that was started with workerArgument.
func work(goroutines string) error {
	serve := func(c comm.Comm) error { return worker.Serve(c, os.Stdin, os.Stdout) }
	ranks, _ := strconv.Atoi(goroutines)
	if ranks > 0 {
		return comm.Run(ranks, serve)
	}
	world, err := mpi.Init()
	if err != nil {
		return err
	}
	if err := serve(world); err != nil {
		return err
	}
	return mpi.Finalize()
}

func run(ctx context.Context, arguments []string, out, log io.Writer) error {
	o, err := parse(arguments, out, log)
	if err != nil {
		return err
	}
	results := &report.Results{Format: report.Format, Command: []string{"bench"}, Scaling: o.scaling}
	for _, argument := range arguments {
		results.Command = append(results.Command, quote.Path(argument))
	}
	o.warnOfFixedShapes()
	switch {
	case o.list:
		for _, c := range o.cases {
			fmt.Fprintf(out, "%v: %s\n", c.Product, join(c.Entries))
		}
		return nil
	case o.from != nil:
		results, err = o.readSaved()
	case o.model:
		err = o.addModel(results)
	case o.simulate:
		return o.simulateAll(ctx, results, out)
	case mpi.Launched():
		return errors.New("bench starts its ranks itself: run it directly, with --ranks and --launcher")
	default:
		// measure prints and saves as it goes. Even an interrupted sweep gets its plot.
		err = o.measure(ctx, results, out)
		return errors.Join(err, o.savePlot(results))
	}
	if err != nil {
		return err
	}
	results.Print(out)
	return errors.Join(o.saveData(results), o.savePlot(results))
}

// origin says when and by what this run's results are made.
func (o *options) origin() report.Origin {
	return report.Origin{
		Date:    o.started.UTC().Format(time.RFC3339),
		Version: version.Module(),
		JobID:   job.BatchID(),
	}
}

func (o *options) warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(o.log, "bench: warning:", warning)
	}
}

func join[V fmt.Stringer](values []V) string {
	var texts []string
	for _, v := range values {
		texts = append(texts, v.String())
	}
	return strings.Join(texts, ", ")
}

func (o *options) addModel(results *report.Results) error {
	for _, c := range o.cases {
		point, err := report.Model(c.Product)
		if err != nil {
			return err
		}
		point.Origin = o.origin()
		if !slices.Contains(results.Model, point) { // cases may differ only in what the model ignores
			results.Model = append(results.Model, point)
		}
	}
	return nil
}

func (o *options) saveData(results *report.Results) error {
	return errors.Join(o.json.save(results.JSON), o.csv.save(results.CSV))
}

func (o *options) savePlot(results *report.Results) error {
	return o.plot.save(func() ([]byte, error) { return results.Plot(plotFormat(o.plot.path)) })
}

func plotFormat(path string) string {
	return strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
}
