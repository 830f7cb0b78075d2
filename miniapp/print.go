package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/gocosma/gocosma/comm"
)

// printPlan shows the plan at once, since the product may take long.
func (j *job) printPlan(r *report) {
	if j.root() && !j.options.json && !j.options.doctor {
		j.progress.around(func() { fmt.Print(r.planText()) })
	}
}

// printResults finishes the report.
func (j *job) printResults(r *report) error {
	return j.onRoot(func() error { return emit(j.options, r, r.resultsText()) })
}

// onRoot has rank 0 print, and tells all ranks if it could not.
func (j *job) onRoot(output func() error) (err error) {
	if j.root() {
		err = output()
	}
	return comm.Agree(j.world, err)
}

// emit prints an object as JSON if the options ask for that, or else its text.
func emit[V report | diagnosis](o *options, object *V, text string) error {
	if o.json {
		return json.NewEncoder(os.Stdout).Encode(object)
	}
	_, err := fmt.Print(text)
	return err
}

// table is lines of a label and a value. Those with no value are left out.
type table struct{ strings.Builder }

func (t *table) add(label string, values ...string) {
	for _, value := range values {
		if value != "" {
			fmt.Fprintf(t, "%-14s %s\n", label, value)
		}
	}
}

func (t *table) addf(label, format string, args ...any) { t.add(label, fmt.Sprintf(format, args...)) }

// prefixed returns s after a prefix, or nothing if s is empty.
func prefixed(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}
