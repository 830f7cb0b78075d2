// Engine is libgocosma.so, which computes the calls of the C libraries.
// Its one symbol is the table that front/engine.h describes.
//
// It is a guest in someone else's process. The C files see to it that the Go
// runtime leaves the host's signals, threads and limits as they were.
package main

/*
#cgo CFLAGS: -I${SRCDIR}/../front -D_GNU_SOURCE
#cgo LDFLAGS: -lm -ldl -Wl,--wrap=pthread_create -Wl,--wrap=sigaction
*/
import "C"

func main() {}
