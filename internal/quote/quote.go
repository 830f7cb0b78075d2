// Package quote puts what a user gave into a message, so that the message stays
// one short line of valid UTF-8. Only such text crosses JSON unharmed, as errors
// do on their way to other ranks.
package quote

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// longest is the most characters of a value that a message shows.
const longest = 60

// Value returns s in quotes. Of a long s it returns the start, followed by "…".
func Value(s string) string {
	start, ellipsis := shorten(s)
	return strconv.Quote(start) + ellipsis
}

// Word is [Value] without the quotes.
func Word(s string) string {
	start, ellipsis := shorten(s)
	return Path(start) + ellipsis
}

func shorten(s string) (start, ellipsis string) {
	if utf8.RuneCountInString(s) <= longest {
		return s, ""
	}
	return fmt.Sprintf("%.*s", longest, s), "…"
}

// Path returns the whole of a path, or of a text with paths in it. Control
// characters and bytes that are not UTF-8 are spelled out, as in caf\xe9.npy.
func Path(s string) string {
	var out strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		character := s[:size]
		if unicode.IsControl(r) || !utf8.ValidString(character) {
			character = strings.Trim(strconv.Quote(character), `"`)
		}
		out.WriteString(character)
		s = s[size:]
	}
	return out.String()
}
