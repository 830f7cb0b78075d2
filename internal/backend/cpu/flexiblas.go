package cpu

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gocosma/gocosma/internal/dl"
)

// asFlexiBLAS adopts a library that passes each call on to a back end, which is
// another BLAS that it has loaded.
//
// Threads are set by the back end's own control, if it is one that we know.
// FlexiBLAS's control does not say whether it acts on the thread or on the
// process, and so cannot always put back what the host had.
func (lib *library) asFlexiBLAS(sym symbols) {
	name := "FlexiBLAS " + sym("flexiblas_get_version").version()
	// This is a name from its configuration or a path, in capitals.
	backEnd := filepath.Base(sym("flexiblas_current_backend").filled())
	switch {
	case containsAny(backEnd, "NETLIB", "FALLBACK"):
		lib.known = false
		lib.slow = fmt.Sprintf("runs on its slow back end %s: set FLEXIBLAS to another that `flexiblas list` shows", backEnd)
		lib.threads.get = oneThread
	case lib.adoptBackEnd(backEnd):
		backEnd = lib.Name
	default:
		variables := slices.Concat(openBLASVariables, blisVariables, []string{"MKL_NUM_THREADS"})
		lib.threads.use(sym("flexiblas_get_num_threads").get, sym("flexiblas_set_num_threads").set, variables...)
	}
	lib.Name = name + " on " + backEnd
}

// adoptBackEnd looks in the process for a library of the vendor that a back
// end is named after, and reports whether there is one.
func (lib *library) adoptBackEnd(backEnd string) bool {
	index := slices.IndexFunc(vendors, func(v vendor) bool { return containsAny(backEnd, v.backEnds...) })
	if index < 0 {
		return false
	}
	for _, path := range inProcess() {
		handle, err := dl.Open(path, false)
		if err != nil {
			continue
		}
		sym := symbolsOf(handle)
		if sym.has(vendors[index].mark) && !sym.has("flexiblas_current_backend") && !sym.wideIntegers() {
			vendors[index].adopt(lib, sym)
			return true
		}
	}
	return false
}

func containsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
