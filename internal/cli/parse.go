package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gocosma/gocosma/internal/quote"
)

// Parse sets flags from a command line. Its errors name the flag, and unlike
// those of pflag they show only the start of a long argument.
func Parse(flags *pflag.FlagSet, typed []string) error {
	err := flags.Parse(normalize(flags, typed))
	var invalid *pflag.InvalidValueError
	var unknown *pflag.NotExistError
	var malformed *pflag.InvalidSyntaxError
	switch {
	case errors.As(err, &invalid):
		argument := quote.Value(invalid.GetValue())
		return fmt.Errorf("invalid argument %s for %q flag: %w", argument, names(invalid.GetFlag()), invalid.Unwrap())
	case errors.As(err, &unknown):
		return fmt.Errorf("unknown flag: %s (--help lists the flags)", quote.Word(asTyped(unknown)))
	case errors.As(err, &malformed):
		return fmt.Errorf("bad flag syntax: %s", quote.Word(malformed.GetSpecifiedFlag()))
	}
	return err
}

// names returns "-m, --m_dim", or only the long name if there is no short one.
func names(f *pflag.Flag) string {
	if f.Shorthand == "" {
		return "--" + f.Name
	}
	return "-" + f.Shorthand + ", --" + f.Name
}

func asTyped(unknown *pflag.NotExistError) string {
	letters := unknown.GetSpecifiedShortnames()
	if letters != "" {
		return "-" + letters
	}
	return "--" + unknown.GetSpecifiedName()
}

// normalize returns a command line as the flags expect it. A script with Windows
// line ends leaves a return after its last word, and Go programmers give long
// flags one dash.
func normalize(flags *pflag.FlagSet, typed []string) (args []string) {
	for _, arg := range typed {
		if arg == "\r" {
			continue
		}
		arg = strings.TrimSuffix(arg, "\r")
		name, _, _ := strings.Cut(arg, "=")
		name, dashed := strings.CutPrefix(name, "-")
		if dashed && flags.Lookup(name) != nil {
			arg = "-" + arg // -ranks=4 becomes --ranks=4
		}
		args = append(args, arg)
	}
	return args
}
