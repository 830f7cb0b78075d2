// The tally of emulation in words. C keeps it, because the report is printed at exit,
// when the thread may be one that must not enter Go.
#include "_cgo_export.h"
#include "guest.h"

#include <stdio.h>

// Its last byte is always 0, so even a reader that races with a call finds an end.
static char latest[512];

void set_emulation_text(const char *text, size_t length) { snprintf(latest, sizeof latest - 1, "%.*s", (int)length, text); }

const char *emulation_text(void) { return *latest ? latest : NULL; }
