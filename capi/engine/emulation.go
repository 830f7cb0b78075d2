package main

// #include "guest.h"
import "C"

import (
	"unsafe"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/backend"
)

// emulation is the tally of this process's calls of PBLAS, which take turns.
var emulation backend.Tally

// tallyEmulation counts a context's last call, for the drop-ins' report.
func tallyEmulation(ctx *cosma.Context) {
	last := backend.Tally(ctx.Last().Emulation)
	if last.Total() == 0 {
		return
	}
	emulation.Add(last)
	text := []byte(emulation.String())
	C.set_emulation_text((*C.char)(unsafe.Pointer(&text[0])), C.size_t(len(text)))
}
