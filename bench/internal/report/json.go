package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/gocosma/gocosma/internal/quote"
)

// byteOrderMark is what some editors put before UTF-8.
var byteOrderMark = []byte("\uFEFF")

// Read loads and joins the results in some JSON files. [Results.ChooseScaling] then relates them to each other.
func Read(paths ...string) (*Results, error) {
	all := &Results{Format: Format}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", quote.Path(path), errors.Unwrap(err))
		}
		var r Results
		if err := json.Unmarshal(bytes.TrimPrefix(data, byteOrderMark), &r); err != nil {
			return nil, fmt.Errorf("%s is not the JSON of bench: %w", quote.Path(path), err)
		}
		if r.Format != Format {
			return nil, fmt.Errorf("%s has format %d, and this bench reads format %d", quote.Path(path), r.Format, Format)
		}
		if r.Scaling != "" && r.Scaling != Strong && r.Scaling != Weak {
			return nil, fmt.Errorf("%s has the scaling %s: want strong or weak", quote.Path(path), quote.Value(string(r.Scaling)))
		}
		all.join(&r)
		if len(all.Simulations) > 0 && len(all.Rows)+len(all.Model) > 0 {
			return nil, fmt.Errorf("%s would join simulated results with others: read each kind apart", quote.Path(path))
		}
	}
	if len(paths) > 1 {
		all.sortByRanks()
	}
	return all, nil
}

// JSON returns r in the form that Read reads.
func (r *Results) JSON() ([]byte, error) {
	data, err := json.MarshalIndent(r, "", " ")
	return append(data, '\n'), err
}
