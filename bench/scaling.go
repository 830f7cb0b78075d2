package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/bench/internal/report"
)

// checkScaling refuses a --base-ranks that would do nothing.
func (o *options) checkScaling() error {
	switch {
	case o.given.baseRanks == 0:
		return nil
	case o.from != nil:
		return errors.New("--base-ranks sets the shapes of a run, and --from has them already: give it to each job")
	case o.scaling != report.Weak:
		return errors.New("--base-ranks needs --scaling weak")
	}
	return nil
}

// warnOfFixedShapes warns a job of a weak study that has nothing to grow its shapes from.
func (o *options) warnOfFixedShapes() {
	if o.scaling != report.Weak || o.given.baseRanks != 0 || o.from != nil {
		return
	}
	ranks := o.cases[0].Ranks
	hasMoreCounts := slices.ContainsFunc(o.cases, func(c job.Case) bool { return c.Ranks != ranks })
	if !hasMoreCounts && ranks > 1 {
		o.warn(fmt.Sprintf("--scaling weak grows no shape on the one rank count %d: give all jobs of a study the same --shapes and --base-ranks", ranks))
	}
}

// warnOfUnusedFlags names the flags that do nothing beside --from.
func (o *options) warnOfUnusedFlags(flags *pflag.FlagSet) {
	used := []string{"from", "scaling", "json", "csv", "plot"}
	flags.Visit(func(given *pflag.Flag) {
		if !slices.Contains(used, given.Name) {
			o.warn(fmt.Sprintf("--%s is ignored, since --from shows all that its files hold", given.Name))
		}
	})
}

// checkSavedSurvive refuses to replace a file of --from by one that cannot be read again.
func (o *options) checkSavedSurvive() error {
	for _, path := range o.from {
		saved, _ := os.Stat(path) // reading it gives the error
		for _, out := range []output{o.csv, o.plot} {
			replaced, _ := os.Stat(out.path)
			if os.SameFile(saved, replaced) {
				return out.fail(errors.New("it holds results that --from reads"))
			}
		}
	}
	return nil
}

// readSaved merges the files of --from.
func (o *options) readSaved() (*report.Results, error) {
	if err := o.checkSavedSurvive(); err != nil {
		return nil, err
	}
	results, err := report.Read(o.from...)
	if err != nil {
		return nil, err
	}
	warnings, err := results.ChooseScaling(o.scaling)
	if err != nil {
		return nil, fmt.Errorf("--scaling %s: %w", o.scaling, err)
	}
	o.warn(warnings...)
	o.warn(results.Warnings()...)
	return results, nil
}
