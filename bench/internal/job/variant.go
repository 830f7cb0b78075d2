package job

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Variant is a departure from the library's defaults.
type Variant struct {
	NoSharedMemory bool
	NoOverlap      bool
	ThreeM         bool
	Pageable       bool    // the operands are ordinary Go slices
	Resident       bool    // the operands live on the device
	Cap, DeviceCap float64 // memory limits as multiples of the operands' size; 0 for none
}

// VariantNames lists the forms that ParseVariant reads.
const VariantNames = "default, no-shm, no-overlap, cap=X, pageable, gpu-cap=X, resident, 3m"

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
	case "pageable":
		v.Pageable = true
	case "resident":
		v.Resident = true
	default:
		return v.setCap(part)
	}
	return nil
}

func (v *Variant) setCap(part string) (err error) {
	name, value, _ := strings.Cut(part, "=")
	switch name {
	case "cap":
		v.Cap, err = parseMultiple(name, value)
	case "gpu-cap":
		v.DeviceCap, err = parseMultiple(name, value)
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
