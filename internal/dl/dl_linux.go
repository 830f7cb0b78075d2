package dl

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

// dl_open sets text to a copy of the library's path, or else of the error.
// dlerror belongs to a thread, so it is read in the same call.
static void *dl_open(const char *name, int global, char **text) {
	struct link_map *map;
	void *handle = dlopen(name, RTLD_LAZY | (global ? RTLD_GLOBAL : RTLD_LOCAL));
	int has_path = handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0;
	*text = strdup(has_path ? map->l_name : dlerror());
	return handle;
}

static void *dl_sym(void *handle, const char *name) {
	return dlsym(handle ? handle : RTLD_DEFAULT, name);
}

static const char *dl_path_of(void *sym) {
	Dl_info info;
	return dladdr(sym, &info) ? info.dli_fname : NULL;
}

struct nth { int left; const char *name; };

static int dl_count_down(struct dl_phdr_info *info, size_t size, void *data) {
	struct nth *nth = data;
	nth->name = info->dlpi_name;
	return nth->left-- == 0;
}

// dl_nth returns the path of the n-th library of the process, or NULL past the
// last. The program itself is among them, with an empty path.
static const char *dl_nth(int n) {
	struct nth nth = {n, NULL};
	return dl_iterate_phdr(dl_count_down, &nth) ? nth.name : NULL;
}

void __cxa_finalize(void *dso_handle);

// dl_finalize runs the exit handlers of the library that has the given path.
//
// They are filed under the address of the library's __dso_handle. That variable
// is hidden from dlsym, but it holds its own address. So this tries every word of
// writable data that holds its own address. A wrong guess has no handlers filed.
static int dl_finalize(struct dl_phdr_info *info, size_t size, void *path) {
	if (strcmp(info->dlpi_name, path) != 0) return 0;
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W)) continue;
		ElfW(Addr) start = info->dlpi_addr + segment->p_vaddr;
		void **first = (void **)(start & -sizeof(void *)); // rounded down to a word
		void **end = (void **)(start + segment->p_filesz);
		for (void **word = first; word + 1 <= end; word++) {
			if (*word == word) __cxa_finalize(word);
		}
	}
	return 1;
}

static void dl_run_exit_handlers(void *sym) {
	const char *path = dl_path_of(sym);
	if (path) dl_iterate_phdr(dl_finalize, (void *)path);
}
*/
import "C"

import (
	"errors"
	"unsafe"
)

func open(name string, global bool) (*Lib, error) {
	cname := C.CString(name)
	defer C.free(unsafe.Pointer(cname))
	var scope C.int
	if global {
		scope = 1
	}
	var text *C.char // the path, or else the error
	handle := C.dl_open(cname, scope, &text)
	defer C.free(unsafe.Pointer(text))
	if handle == nil {
		return nil, errors.New(C.GoString(text))
	}
	return &Lib{handle: handle, path: C.GoString(text)}, nil
}

func isLoaded(name string) bool {
	cname := C.CString(name)
	defer C.free(unsafe.Pointer(cname))
	return C.dlopen(cname, C.RTLD_LAZY|C.RTLD_NOLOAD) != nil
}

func loaded() (paths []string) {
	for i := C.int(0); ; i++ {
		name := C.dl_nth(i)
		if name == nil {
			return paths
		}
		if *name != 0 {
			paths = append(paths, C.GoString(name))
		}
	}
}

func sym(handle unsafe.Pointer, name string) unsafe.Pointer {
	cname := C.CString(name)
	defer C.free(unsafe.Pointer(cname))
	return C.dl_sym(handle, cname)
}

func pathOf(sym unsafe.Pointer) string { return C.GoString(C.dl_path_of(sym)) }

func runExitHandlers(sym unsafe.Pointer) { C.dl_run_exit_handlers(sym) }
