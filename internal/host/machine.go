// Package host reads what this machine, and this process's place on it, leave
// to a rank: memory, address space and CPUs.
package host

import (
	"io/fs"
	"os"
	"strconv"
	"strings"
)

// machine is a root directory with its /proc and /sys. Tests make up their own.
type machine struct{ root fs.FS }

var this = machine{root: os.DirFS("/")}

// text returns a file's contents, or nothing if it cannot be read.
func (m machine) text(name string) string {
	data, _ := fs.ReadFile(m.root, strings.TrimPrefix(name, "/"))
	return strings.TrimSpace(string(data))
}

// number reads a file that holds one number. Words such as "max" are none.
func (m machine) number(name string) (n int64, ok bool) {
	n, err := strconv.ParseInt(m.text(name), 10, 64)
	return n, err == nil
}

// entry returns the word after key in a file of "key value" lines.
func (m machine) entry(name, key string) string {
	for line := range strings.Lines(m.text(name)) {
		words := strings.Fields(line)
		if len(words) > 1 && words[0] == key {
			return words[1]
		}
	}
	return ""
}

// amount is like entry for a number, and 0 if there is none.
func (m machine) amount(name, key string) int64 {
	n, _ := strconv.ParseInt(m.entry(name, key), 10, 64)
	return n
}
