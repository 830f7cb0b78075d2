#include <stdlib.h>

int exits;
static void count(void) { exits++; }
__attribute__((constructor)) static void start(void) { atexit(count); }
