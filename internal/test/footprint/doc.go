// Package footprint tests that calls on layouts of many small blocks keep to the
// memory limit, by the memory that their process really takes.
package footprint
