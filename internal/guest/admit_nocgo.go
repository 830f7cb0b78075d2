//go:build !cgo

package guest

// AdmitSignals does nothing: without cgo there is no host program.
func AdmitSignals() {}
