// Runs the main function of a library that it loads privately, as Python loads an extension.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
	void *module = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
	if (!module) return puts(dlerror()), 1;
	return ((int (*)(int, char **))dlsym(module, "main"))(argc - 1, argv + 1);
}
