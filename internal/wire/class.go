package wire

import (
	"context"
	"errors"
	"fmt"

	"github.com/gocosma/gocosma/internal/mem"
)

// ofClass returns an error that has the text of err alone, and for which
// errors.Is finds both err and class.
func ofClass(err, class error) error { return fmt.Errorf("%w%.0w", err, class) }

// sharedClasses are those that errors.Is finds on the other ranks too.
var sharedClasses = []error{mem.ErrExhausted, ErrBroken, context.Canceled, context.DeadlineExceeded}

// classes is a set of them, with a bit for each.
type classes uint8

func classesOf(err error) (set classes) {
	for i, class := range sharedClasses {
		if errors.Is(err, class) {
			set |= 1 << i
		}
	}
	return set
}

// withText returns an error of all these classes.
func (set classes) withText(text string) error {
	err := errors.New(text)
	for i, class := range sharedClasses {
		if set&(1<<i) != 0 {
			err = ofClass(err, class)
		}
	}
	return err
}
