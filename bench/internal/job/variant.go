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
	NoSharedMemory, NoOverlap bool
	ThreeM                    bool
	Pageable                  bool    // the operands are ordinary Go slices
	Resident                  bool    // the operands live on the device
	Cap, DeviceCap            float64 // memory limits as multiples of the operands' size; 0 for none
}

// VariantNames lists the forms that ParseVariant reads.
const VariantNames = "default, no-shm, no-overlap, cap=X, pageable, gpu-cap=X, resident, 3m"

// ParseVariant reads names joined by plus signs. The empty string is the default.
func ParseVariant(s string) (v Variant, err error) {
	switches := map[string]*bool{
		"": new(bool), "default": new(bool), "no-shm": &v.NoSharedMemory, "no-overlap": &v.NoOverlap,
		"3m": &v.ThreeM, "pageable": &v.Pageable, "resident": &v.Resident,
	}
	factors := map[string]*float64{"cap": &v.Cap, "gpu-cap": &v.DeviceCap}
	for _, part := range strings.Split(s, "+") {
		name, value, _ := strings.Cut(part, "=")
		if on := switches[part]; on != nil {
			*on = true
		} else if factor := factors[name]; factor == nil {
			return v, fmt.Errorf("want %s, or several joined by +", VariantNames)
		} else if *factor, err = strconv.ParseFloat(value, 64); err != nil || !(*factor > 0) || math.IsInf(*factor, 0) {
			return v, fmt.Errorf("want a positive multiple of the operands' size, such as %s=1.25", name)
		}
	}
	if v.Pageable && v.Resident {
		return v, errors.New("operands cannot be both pageable and resident")
	}
	return v, nil
}
