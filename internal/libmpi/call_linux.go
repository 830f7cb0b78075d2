package libmpi

/*
#include <stdint.h>

// The 64-bit calling conventions pass an int as they pass an address, so one
// signature serves both ABIs.
typedef uintptr_t word;
typedef word (*function)(word, word, word, word, word, word, word);

static word call(word f, word a, word b, word c, word d, word e, word g, word h) {
	return ((function)f)(a, b, c, d, e, g, h);
}

// A result comes back by value, so no Go variable has its address taken.
typedef struct { int code; word value; } result;
static const result too_late = {-1};

static int is_over(word finalized) {
	int flag = 0;
	call(finalized, (word)&flag, 0, 0, 0, 0, 0, 0);
	return flag;
}

static result post(word finalized, word f, word buffer, int count, word type, int peer, int tag, word comm) {
	if (is_over(finalized)) return too_late;
	word request = 0;
	int code = call(f, buffer, count, type, peer, tag, comm, (word)&request);
	return (result){code, request};
}

static result test(word finalized, word f, word request, word status_ignore) {
	if (is_over(finalized)) return too_late;
	int done = 0;
	int code = call(f, (word)&request, (word)&done, status_ignore, 0, 0, 0, 0);
	return (result){code, done};
}

static result probe(word finalized, word f, int any_source, int tag, word comm, int source_index) {
	if (is_over(finalized)) return too_late;
	_Alignas(8) int status[8];
	int found = 0;
	int code = call(f, any_source, tag, comm, (word)&found, (word)status, 0, 0);
	return (result){code, found ? status[source_index] : -1};
}

#cgo noescape post
#cgo nocallback post
#cgo noescape test
#cgo nocallback test
#cgo noescape probe
#cgo nocallback probe
*/
import "C"

func callC(f uintptr, a [7]uintptr) uintptr {
	return uintptr(C.call(C.word(f), C.word(a[0]), C.word(a[1]), C.word(a[2]), C.word(a[3]), C.word(a[4]), C.word(a[5]), C.word(a[6])))
}

func (l *Library) post(f, buffer uintptr, count int, datatype handle, peer, tag int, comm handle) (request handle, code int32) {
	r := C.post(C.word(l.hot.finalized), C.word(f), C.word(buffer), C.int(count), C.word(datatype), C.int(peer), C.int(tag), C.word(comm))
	return handle(r.value), int32(r.code)
}

func (l *Library) test(request handle) (done bool, code int32) {
	r := C.test(C.word(l.hot.finalized), C.word(l.hot.test), C.word(request), C.word(l.statusIgnore))
	return r.value != 0, int32(r.code)
}

func (l *Library) probe(tag int, comm handle) (peer int, code int32) {
	r := C.probe(C.word(l.hot.finalized), C.word(l.hot.iprobe), C.int(l.anySource), C.int(tag), C.word(comm), C.int(l.sourceIndex))
	return int(r.value), int32(r.code)
}
