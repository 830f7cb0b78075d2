package cli

import (
	"fmt"

	"github.com/spf13/pflag"
)

// Value returns a flag value that stores what parse reads in *p. The help
// shows the placeholder, and *p as the default unless it is zero.
//
//	flags.VarP(cli.Value(&kind, cli.Kind, "TYPE"), "type", "t", "the element type")
func Value[V comparable](p *V, parse func(string) (V, error), placeholder string) pflag.Value {
	return value[V]{p: p, parse: parse, placeholder: placeholder}
}

type value[V comparable] struct {
	p           *V
	parse       func(string) (V, error)
	placeholder string
}

func (v value[V]) Type() string { return v.placeholder }

func (v value[V]) Set(s string) error {
	parsed, err := v.parse(s)
	if err == nil {
		*v.p = parsed
	}
	return err
}

func (v value[V]) String() string {
	var zero V
	if *v.p == zero {
		return ""
	}
	return fmt.Sprint(*v.p)
}
