// Package layers tests that the imports follow docs/architecture.md.
package layers
