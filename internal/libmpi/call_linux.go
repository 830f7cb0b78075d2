package libmpi

/*
#include <stdint.h>

// The 64-bit calling conventions pass an int as they pass an address, so one
// signature serves both ABIs.
typedef uintptr_t word;
typedef word (*function)(word, word, word, word, word, word, word);

static word call(word f, word a0, word a1, word a2, word a3, word a4, word a5, word a6) {
	return ((function)f)(a0, a1, a2, a3, a4, a5, a6);
}

// A result comes back by value, so no Go variable has its address taken.
typedef struct { int code; word value; } result;
static const result too_late = {.code = -1}; // codeFinalized in Go

// is_over calls MPI_Finalized, given its address.
static int is_over(word finalized) {
	int flag = 0;
	call(finalized, (word)&flag, 0, 0, 0, 0, 0, 0);
	return flag;
}

// post calls f, which is MPI_Isend or MPI_Irecv. The value is the request.
static result post(word finalized, word f, word buffer, int count, word type, int peer, int tag, word comm) {
	if (is_over(finalized)) return too_late;
	word request = 0;
	int code = call(f, buffer, count, type, peer, tag, comm, (word)&request);
	return (result){.code = code, .value = request};
}

// test calls f, which is MPI_Test. The value is whether the request is complete.
static result test(word finalized, word f, word request, word status_ignore) {
	if (is_over(finalized)) return too_late;
	int done = 0;
	int code = call(f, (word)&request, (word)&done, status_ignore, 0, 0, 0, 0);
	return (result){.code = code, .value = done};
}

// probe calls f, which is MPI_Iprobe. The value is the sender, or -1.
static result probe(word finalized, word f, int any_source, int tag, word comm, int source_index) {
	if (is_over(finalized)) return too_late;
	_Alignas(8) int status[8];
	int found = 0;
	int code = call(f, any_source, tag, comm, (word)&found, (word)status, 0, 0);
	return (result){.code = code, .value = found ? status[source_index] : -1};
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
	result := C.call(C.word(f),
		C.word(a[0]), C.word(a[1]), C.word(a[2]), C.word(a[3]), C.word(a[4]), C.word(a[5]), C.word(a[6]))
	return uintptr(result)
}

func (l *Library) post(f, buffer uintptr, count int, datatype handle, peer, tag int, comm handle) (request handle, code int32) {
	r := C.post(C.word(l.hot.finalized), C.word(f),
		C.word(buffer), C.int(count), C.word(datatype), C.int(peer), C.int(tag), C.word(comm))
	return handle(r.value), int32(r.code)
}

func (l *Library) test(request handle) (done bool, code int32) {
	r := C.test(C.word(l.hot.finalized), C.word(l.hot.test), C.word(request), C.word(l.abi.statusIgnore))
	return r.value != 0, int32(r.code)
}

func (l *Library) probe(tag int, comm handle) (peer int, code int32) {
	r := C.probe(C.word(l.hot.finalized), C.word(l.hot.iprobe),
		C.int(l.abi.anySource), C.int(tag), C.word(comm), C.int(l.abi.sourceIndex))
	return int(r.value), int32(r.code)
}
