package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gocosma/gocosma/bench/internal/job"
)

// ChooseScaling makes saved results into studies of the given scaling or, if that is
// empty, of the one that they were saved with. Their shapes must bear it out.
func (r *Results) ChooseScaling(asked Scaling) (warnings []string, err error) {
	if asked == "" && r.hasBothScalings {
		warnings = append(warnings, fmt.Sprintf("the files have both scalings, and are shown as %s: --scaling chooses", r.Scaling))
	}
	r.Scaling = cmp.Or(asked, r.Scaling)
	products := r.timedProducts()
	rankCounts := len(groupBy(products, func(p job.Product) int { return p.Ranks }))
	switch {
	case r.Scaling == "" || rankCounts == 0:
	case rankCounts == 1:
		warnings = append(warnings, fmt.Sprintf("all results are on %s, and a scaling study needs two rank counts or more", count(products[0].Ranks, "rank")))
	case hasStudy(products, r.Scaling):
		warnings = append(warnings, strays(products, r.Scaling)...)
	case asked != "":
		return nil, noStudy(products, asked)
	case r.Scaling == Weak && hasStudy(products, Strong):
		warnings = append(warnings, fmt.Sprintf("shown as strong scaling, though saved as weak: %v", noStudy(products, Weak)))
		r.Scaling = Strong
	default:
		warnings = append(warnings, fmt.Sprintf("saved as %s scaling, but %v", r.Scaling, noStudy(products, r.Scaling)))
	}
	r.compareRankCounts()
	return warnings, nil
}

// timedProducts returns the products that could be in a study.
func (r *Results) timedProducts() []job.Product {
	products := productsOf(slices.Concat(measuredTimings(r.Rows), simulatedTimings(r.Simulations)))
	for _, p := range r.Model {
		products = append(products, p.product())
	}
	return products
}

func hasStudy(products []job.Product, scaling Scaling) bool {
	return slices.ContainsFunc(laddersOf(products, scaling), func(l ladder) bool { return len(l) > 1 })
}

// strays returns a warning for each product that is in no study.
func strays(products []job.Product, scaling Scaling) (warnings []string) {
	for _, l := range laddersOf(products, scaling) {
		if len(l) == 1 {
			warnings = append(warnings, fmt.Sprintf("%s is in no study of %s scaling: no other rank count has a shape to match", sizeOf(l[0]), scaling))
		}
	}
	return warnings
}

// noStudy says why some products are no study of a scaling.
func noStudy(products []job.Product, scaling Scaling) error {
	const cure = "give all jobs --scaling weak with the same --shapes and --base-ranks"
	var cause string
	switch {
	case len(groupBy(products, operation)) == len(groupBy(products, withoutBase)):
		return errors.New("no two rank counts have the same back end, type, routine, transposes, beta and data")
	case scaling == Strong && hasStudy(products, Weak):
		cause = "the shapes grow with the ranks (%s), which is weak scaling"
	case scaling == Strong:
		cause = "no shape was timed on two rank counts (%s)"
	case hasStudy(products, Strong):
		cause = "the shapes do not grow with the ranks (%s): " + cure
	default:
		cause = "the shapes keep neither the work nor the memory per rank (%s): " + cure
	}
	return fmt.Errorf(cause, someSizes(products))
}

func sizeOf(p job.Product) string { return fmt.Sprintf("%v on %s", p.Shape, count(p.Ranks, "rank")) }

// someSizes lists the first few sizes of some products.
func someSizes(products []job.Product) string {
	const most = 4
	var sizes []string
	for _, same := range groupBy(products, sizeOf) {
		sizes = append(sizes, sizeOf(same[0]))
	}
	if len(sizes) > most {
		sizes = append(sizes[:most], "…")
	}
	return strings.Join(sizes, ", ")
}
