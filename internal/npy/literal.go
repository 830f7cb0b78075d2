package npy

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/gocosma/gocosma/internal/quote"
)

// literal is a Python value of one of the forms that a header can hold.
type literal struct {
	form   form
	source string // as it is written in the header

	text    string             // of a string
	number  int                // of an integer
	truth   bool               // of a boolean
	items   []literal          // of a tuple or list
	entries map[string]literal // of a dictionary
}

type form int

const (
	stringForm form = iota + 1
	integerForm
	booleanForm
	tupleForm
	listForm
	dictionaryForm
)

// parser reads literals by recursive descent. Each of its methods consumes what
// it has read from the front of rest.
type parser struct{ rest string }

// parseLiteral reads a text that holds one Python literal.
func parseLiteral(text string) (literal, error) {
	p := parser{rest: text}
	value, err := p.value()
	if err != nil {
		return literal{}, err
	}
	p.skipSpace()
	if p.rest != "" {
		return literal{}, p.want("nothing more")
	}
	return value, nil
}

var (
	// space is blanks, continued lines and comments.
	space = regexp.MustCompile(`^(?:[ \t\f\r\n]|\\[\r\n]|#[^\r\n]*)*`)
	// openingQuote captures a string's prefix and its quotes.
	openingQuote = regexp.MustCompile(`^([uUrR]?)('''|"""|'|")`)
	// digits has no 010, which is eight to Python 2 and an error to Python 3.
	digits = regexp.MustCompile(`^(?:0[xXoObB][[:xdigit:]_]+|[1-9][0-9_]*|0[0_]*)`)
)

func (p *parser) skipSpace() { p.rest = p.rest[len(space.FindString(p.rest)):] }

// accept consumes a token if it comes next.
func (p *parser) accept(token string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

// want returns the error for something that should come next and does not.
func (p *parser) want(what string) error {
	found := strings.TrimSpace(p.rest)
	if found == "" {
		return fmt.Errorf("want %s at its end", what)
	}
	return fmt.Errorf("want %s at %s", what, quote.Value(found))
}

func (p *parser) value() (value literal, err error) {
	p.skipSpace()
	start := p.rest
	switch {
	case openingQuote.MatchString(p.rest):
		value, err = p.adjacentStrings()
	case p.accept("True"):
		value = literal{form: booleanForm, truth: true}
	case p.accept("False"):
		value = literal{form: booleanForm, truth: false}
	case p.accept("{"):
		value, err = p.dictionary()
	case p.accept("("):
		value, err = p.parentheses()
	case p.accept("["):
		value.form = listForm
		value.items, _, err = p.sequence("]")
	default:
		value, err = p.integer()
	}
	value.source = strings.TrimSpace(strings.TrimSuffix(start, p.rest))
	return value, err
}

// commaSeparated calls item for each item up to a closing bracket, and reports
// whether there was any comma. One may follow the last item.
func (p *parser) commaSeparated(closing string, item func() error) (hasComma bool, err error) {
	for !p.accept(closing) {
		err = item()
		if err != nil {
			return false, err
		}
		if p.accept(closing) {
			break
		}
		if !p.accept(",") {
			return false, p.want("a comma or " + closing)
		}
		hasComma = true
	}
	return hasComma, nil
}

func (p *parser) sequence(closing string) (items []literal, hasComma bool, err error) {
	hasComma, err = p.commaSeparated(closing, func() error {
		item, err := p.value()
		items = append(items, item)
		return err
	})
	return items, hasComma, err
}

// parentheses reads (2,) as a tuple, and (2) as a number.
func (p *parser) parentheses() (literal, error) {
	items, hasComma, err := p.sequence(")")
	if len(items) == 1 && !hasComma {
		return items[0], err
	}
	return literal{form: tupleForm, items: items}, err
}

// dictionary reads entries whose keys are strings. The last of a key counts.
func (p *parser) dictionary() (literal, error) {
	entries := map[string]literal{}
	_, err := p.commaSeparated("}", func() error {
		key, err := p.value()
		if err != nil {
			return err
		}
		if key.form != stringForm {
			return fmt.Errorf("the key %s is not a string", quote.Value(key.source))
		}
		if !p.accept(":") {
			return p.want("a colon")
		}
		entries[key.text], err = p.value()
		return err
	})
	return literal{form: dictionaryForm, entries: entries}, err
}

func (p *parser) integer() (literal, error) {
	sign := "+"
	if !p.accept("+") && p.accept("-") {
		sign = "-"
	}
	p.skipSpace()
	written := digits.FindString(p.rest)
	if written == "" {
		return literal{}, p.want("a value")
	}
	number, err := strconv.ParseInt(sign+written, 0, strconv.IntSize)
	if err != nil {
		return literal{}, p.want("a whole number below 2^63")
	}
	p.rest = p.rest[len(written):]
	p.accept("L") // Python 2 wrote long integers as 2L
	return literal{form: integerForm, number: int(number)}, nil
}

// adjacentStrings reads '<' 'f8' as one string, as Python does.
func (p *parser) adjacentStrings() (literal, error) {
	var joined strings.Builder
	for openingQuote.MatchString(p.rest) {
		text, err := p.oneString()
		if err != nil {
			return literal{}, err
		}
		joined.WriteString(text)
		p.skipSpace()
	}
	return literal{form: stringForm, text: joined.String()}, nil
}

func (p *parser) oneString() (string, error) {
	match := openingQuote.FindStringSubmatch(p.rest)
	opening, prefix, quotes := match[0], match[1], match[2]
	raw := strings.EqualFold(prefix, "r")
	p.rest = p.rest[len(opening):]

	var text strings.Builder
	for !strings.HasPrefix(p.rest, quotes) {
		switch {
		case p.rest == "" || (p.rest[0] == '\n' && len(quotes) == 1):
			return "", p.want("a closing " + quotes)
		case p.rest[0] != '\\':
			text.WriteString(p.take(1))
		case raw:
			text.WriteString(p.take(2))
		default:
			text.WriteString(p.escape())
		}
	}
	p.take(len(quotes))
	return text.String(), nil
}

// escape reads a backslash and what it escapes. It decodes the escapes that Go
// shares with Python, which are all that Python's repr writes.
func (p *parser) escape() string {
	character, _, rest, err := strconv.UnquoteChar(p.rest, 0)
	if err == nil {
		p.rest = rest
		return string(character)
	}
	written := p.take(2)
	if written == "\\\n" {
		return ""
	}
	return written
}

// take consumes up to count bytes.
func (p *parser) take(count int) string {
	taken := p.rest[:min(count, len(p.rest))]
	p.rest = p.rest[len(taken):]
	return taken
}
