package job

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/gocosma/gocosma/internal/cli"
)

// Variant is a departure from the library's defaults.
type Variant struct {
	NoSharedMemory bool
	NoOverlap      bool
	ThreeM         bool
	Emulated       bool
	Pageable       bool    // the operands are ordinary Go slices
	Resident       bool    // the operands live on the device
	Cap, DeviceCap float64 // memory limits as multiples of the operands' size; 0 for none
	// LinkRate gives each rank a node of its own, and tells the planner the bytes/s of their links.
	LinkRate float64
}

// VariantNames lists the forms that ParseVariant reads.
const VariantNames = "default, no-shm, no-overlap, cap=X, link=RATE, pageable, gpu-cap=X, resident, 3m, emulated"

// exponentSign matches the plus in 2e+9, which joins no variants.
var exponentSign = regexp.MustCompile(`(\d[eE])\+(\d)`)

// TidyVariant returns variants as ParseVariant reads them. All goes into lower case
// but a link's rate, in which B is bytes and b is bits.
func TidyVariant(typed string) string {
	parts := strings.Split(exponentSign.ReplaceAllString(typed, "$1$2"), "+")
	for i, part := range parts {
		name, rate, _ := strings.Cut(part, "=")
		parts[i] = strings.ToLower(part)
		if strings.EqualFold(name, "link") {
			parts[i] = "link=" + rate
		}
	}
	return strings.Join(parts, "+")
}

// ParseVariant reads names joined by plus signs. The empty string is the default.
func ParseVariant(s string) (Variant, error) {
	var v Variant
	for _, part := range strings.Split(s, "+") {
		if err := v.set(part); err != nil {
			return v, err
		}
	}
	if v.Pageable && v.Resident {
		return v, errors.New("operands cannot be both pageable and resident")
	}
	return v, nil
}

// set applies one of VariantNames, such as no-shm or cap=1.25.
func (v *Variant) set(part string) error {
	switch part {
	case "", "default":
	case "no-shm":
		v.NoSharedMemory = true
	case "no-overlap":
		v.NoOverlap = true
	case "3m":
		v.ThreeM = true
	case "emulated":
		v.Emulated = true
	case "pageable":
		v.Pageable = true
	case "resident":
		v.Resident = true
	default:
		return v.setNumber(part)
	}
	return nil
}

func (v *Variant) setNumber(part string) (err error) {
	name, value, _ := strings.Cut(part, "=")
	switch name {
	case "cap":
		v.Cap, err = parseMultiple(name, value)
	case "gpu-cap":
		v.DeviceCap, err = parseMultiple(name, value)
	case "link":
		v.LinkRate, err = cli.LinkRate(value)
	default:
		err = fmt.Errorf("want %s, or several joined by +", VariantNames)
	}
	return err
}

func parseMultiple(name, value string) (float64, error) {
	x, err := strconv.ParseFloat(value, 64)
	if err != nil || x <= 0 || math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, fmt.Errorf("want a positive multiple of the operands' size, such as %s=1.25", name)
	}
	return x, nil
}

// MemoryPerRank returns the bytes to which the variant caps each rank of a product, or 0.
func (v Variant) MemoryPerRank(p Product) int64 {
	return WholeBytes(v.Cap * p.Bytes() / float64(p.Ranks))
}

// WholeBytes rounds a size up, but not beyond what an int64 holds.
func WholeBytes(x float64) int64 { return int64(min(math.Ceil(x), 1<<62)) }
