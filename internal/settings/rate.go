package settings

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// isRate reports whether a number is a plausible rate, or the 0 that leaves it unset.
func isRate(x float64) bool { return x == 0 || x >= 1e3 && x <= 1e21 }

// CheckRates refuses a rank's flop/s or a node's bytes/s that no machine has.
func CheckRates(flops, link float64) error {
	if !isRate(flops) || !isRate(link) {
		return fmt.Errorf("a rate must be 0, or from 1e3 to 1e21: %g flop/s, %g bytes/s", flops, link)
	}
	return nil
}

// ratePattern splits "12.5 GB/s" into its number, its prefix and its unit.
var ratePattern = regexp.MustCompile(`^([0-9.]+(?:[eE][-+]?[0-9]+)?) *((?i:[kmgtp]i?)?)(.*)$`)

var prefixes = map[string]float64{
	"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "p": 1e15,
	"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40, "pi": 1 << 50,
}

// parseRate reads a number, a prefix, and a unit that factorOf knows.
func parseRate(s string, factorOf func(unit string) float64) (rate float64, ok bool) {
	match := ratePattern.FindStringSubmatch(strings.TrimSpace(s))
	if match == nil {
		return 0, false
	}
	digits, prefix, unit := match[1], match[2], match[3]
	number, err := strconv.ParseFloat(digits, 64)
	rate = number * prefixes[strings.ToLower(prefix)] * factorOf(unit)
	return rate, err == nil && rate > 0 && isRate(rate)
}

// ParseFlopRate reads flop/s, as in 55e12, 55T or 55 TFLOP/s.
func ParseFlopRate(s string) (float64, error) {
	units := map[string]float64{"": 1, "f": 1, "flop": 1, "flops": 1, "flop/s": 1, "flops/s": 1}
	rate, ok := parseRate(s, func(unit string) float64 { return units[strings.ToLower(unit)] })
	if !ok {
		return 0, errors.New("want flop/s, from 1e3 to 1e21, such as 55e12 or 55TFLOP/s")
	}
	return rate, nil
}

// ParseLinkRate reads bytes/s, as in 25e9, 25GB/s or 200Gbit/s. B is bytes and b is
// bits, but "gb/s" may be either, and is refused.
func ParseLinkRate(s string) (float64, error) {
	const bit = 1.0 / 8
	words := map[string]float64{"": 1, "byte": 1, "bytes": 1, "bit": bit, "bits": bit}
	rate, ok := parseRate(s, func(unit string) float64 {
		unit = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(unit, "/s"), "/S"), "ps")
		switch {
		case unit == "B":
			return 1
		case unit == "b" && s != strings.ToLower(s):
			return bit
		}
		return words[strings.ToLower(unit)]
	})
	if !ok {
		return 0, errors.New("want bytes/s, from 1e3 to 1e21, such as 25e9, or say bytes or bits, as in 25GB/s or 200Gbit/s")
	}
	return rate, nil
}

func rate(p *float64, parse func(string) (float64, error)) value {
	return field(p, parse, func(x float64) string {
		if x == 0 {
			return unset
		}
		return strconv.FormatFloat(x, 'g', -1, 64)
	})
}
