// Package guest lets a host program's signals in during a long call.
//
// In libgocosma.so, Go runs on the host's thread with all signals blocked, since
// a handler must not run on a goroutine's stack. C code that Go calls runs on the
// thread's own stack, where a handler may. So whatever takes long, a wait or a
// BLAS call, opens the gate in C and shuts it before it returns.
//
// In a Go program there is no gate, and nothing here has any effect.
package guest

import "unsafe"

// Gate is nil, or a C function void(int open): 1 lets the host's signals in on the
// calling thread, and 0 blocks them again. It is set before the first call.
var Gate unsafe.Pointer
