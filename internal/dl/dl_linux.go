package dl

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

// dlerror belongs to a thread, so it is read in the same call.
static void *dl_open(const char *name, int global, char **text) {
	struct link_map *map;
	void *handle = dlopen(name, RTLD_LAZY | (global ? RTLD_GLOBAL : RTLD_LOCAL));
	*text = strdup(handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : dlerror());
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

static const char *dl_nth(int n) {
	struct nth nth = {n, NULL};
	return dl_iterate_phdr(dl_count_down, &nth) ? nth.name : NULL;
}

void __cxa_finalize(void *dso_handle);

// Exit handlers are filed under their library's __dso_handle, a hidden variable
// that holds its own address. Any other such word has none filed under it.
static int dl_finalize(struct dl_phdr_info *info, size_t size, void *path) {
	if (strcmp(info->dlpi_name, path) != 0) return 0;
	for (const ElfW(Phdr) *s = info->dlpi_phdr; s < info->dlpi_phdr + info->dlpi_phnum; s++) {
		if (s->p_type != PT_LOAD || !(s->p_flags & PF_W)) continue;
		ElfW(Addr) start = info->dlpi_addr + s->p_vaddr;
		for (void **word = (void **)(start & -sizeof word); word + 1 <= (void **)(start + s->p_filesz); word++)
			if (*word == word) __cxa_finalize(word);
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
	return &Lib{handle, C.GoString(text)}, nil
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
