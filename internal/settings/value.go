package settings

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// value reads and prints one field.
type value struct {
	set func(string) error
	get func() string
}

// field returns the value of *p. A text that does not parse leaves *p as it is.
func field[V any](p *V, parse func(string) (V, error), format func(V) string) value {
	return value{
		set: func(s string) error {
			v, err := parse(s)
			if err == nil {
				*p = v
			}
			return err
		},
		get: func() string { return format(*p) },
	}
}

const unset = "(unset)"

func text(p *string) value {
	parse := func(s string) (string, error) { return s, nil }
	format := func(s string) string {
		if s == "" {
			return unset
		}
		return s
	}
	return field(p, parse, format)
}

func choice(p *string, choices ...string) value {
	parse := func(s string) (string, error) {
		s = strings.ToLower(s)
		if !slices.Contains(choices, s) {
			return "", fmt.Errorf("want one of %s", strings.Join(choices, ", "))
		}
		return s, nil
	}
	format := func(s string) string { return s }
	return field(p, parse, format)
}

// list is some of the choices, with commas or blanks between them.
func list(p *string, choices ...string) value {
	parse := func(s string) (string, error) {
		words := strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return r == ',' || r == ' ' })
		isUnknown := func(word string) bool { return !slices.Contains(choices, word) }
		if len(words) == 0 || slices.ContainsFunc(words, isUnknown) {
			return "", fmt.Errorf("want some of %s", strings.Join(choices, ", "))
		}
		return strings.Join(words, ","), nil
	}
	format := func(s string) string { return cmp.Or(s, unset) }
	return field(p, parse, format)
}

func parseOnOff(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "on", "1", "true", "yes":
		return true, nil
	case "off", "0", "false", "no":
		return false, nil
	}
	return false, errors.New("want ON or OFF")
}

func onOff(p *bool) value {
	return field(p, parseOnOff, func(on bool) string {
		if on {
			return "ON"
		}
		return "OFF"
	})
}

func count(p *int, least, most int) value {
	parse := func(s string) (int, error) {
		n, err := strconv.Atoi(s)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("want a whole number from %d to %d", least, most)
		}
		return n, nil
	}
	format := func(n int) string {
		if n < least {
			return unset
		}
		return strconv.Itoa(n)
	}
	return field(p, parse, format)
}

// ParseMemory reads an amount of memory: a number with a unit, such as 512MiB
// or 2GB, or a bare number of megabytes of 2²⁰ bytes. K, M, G and T alone are
// powers of 1024, as they are to Slurm.
func ParseMemory(s string) (int64, error) {
	s = strings.ToLower(strings.TrimSpace(s))
	hasUnit := strings.TrimRight(s, "0123456789.") != ""
	if !hasUnit {
		s += "m"
	}
	lastLetter := s[len(s)-1:]
	if strings.ContainsAny(lastLetter, "kmgt") {
		s += "ib" // "2g" becomes "2gib"
	}
	n, err := humanize.ParseBytes(s)
	if err != nil || n == 0 || n > math.MaxInt64 || strings.Contains(s, ",") {
		return 0, errors.New("want a positive number of megabytes, or an amount such as 512MiB or 1.5GiB")
	}
	return int64(n), nil
}

func megabytes(p *int64) value {
	return field(p, ParseMemory, func(n int64) string {
		if n == 0 {
			return unset
		}
		return strconv.FormatFloat(float64(n)/(1<<20), 'f', -1, 64) + "MiB"
	})
}

func duration(p *time.Duration) value {
	parse := func(s string) (time.Duration, error) {
		d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(s, " ", "")))
		if err != nil || d < 0 {
			return 0, errors.New("want a time with its unit, such as 30s or 5m")
		}
		return d, nil
	}
	format := func(d time.Duration) string {
		if d == 0 {
			return unset
		}
		return d.String()
	}
	return field(p, parse, format)
}

func level(p *slog.Level) value {
	format := func(l slog.Level) string { return strings.ToLower(l.String()) }
	return field(p, parseLevel, format)
}

// parseLevel reads one of slog's names, or OFF (0) for warn, ON (1) for info, or 2 for debug.
func parseLevel(s string) (slog.Level, error) {
	on, err := parseOnOff(s)
	isOnOff := err == nil
	switch {
	case isOnOff && on:
		return slog.LevelInfo, nil
	case isOnOff || strings.EqualFold(s, "warning"):
		return slog.LevelWarn, nil
	case s == "2":
		return slog.LevelDebug, nil
	}
	var named slog.Level
	if err := named.UnmarshalText([]byte(s)); err != nil {
		return 0, errors.New("want error, warn (0), info (1) or debug (2)")
	}
	return named, nil
}
