// Package compat has only tests. They hold the product to what each release
// under testdata promised: its Go API, its programs, its benchmark files and
// the names that scripts and linkers use. docs/testing.md says how to add one.
package compat
