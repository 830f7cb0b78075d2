// Package arm64 has only a test. It builds the product for linux/arm64 with
// cgo, and runs checked products under qemu-user.
package arm64
