package ccall

/*
#include <stdint.h>

typedef uintptr_t w;

static int call(void *f, const w *a) {
	return ((int (*)(w, w, w, w, w, w, w, w, w, w, w, w, w, w, w, w, w, w, w))f)(
		a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9],
		a[10], a[11], a[12], a[13], a[14], a[15], a[16], a[17], a[18]);
}
*/
import "C"

import "unsafe"

func call(function unsafe.Pointer, words *[maxArguments]uintptr) int {
	return int(C.call(function, (*C.w)(unsafe.Pointer(words))))
}
