// What the libraries read from the environment, and what they print as they go.
#ifndef COSMA_LOG_H
#define COSMA_LOG_H

#include "call.h"

enum { SETTING_SIZE = 256 };

#pragma GCC visibility push(hidden)

// Returns a variable's value without blanks or quotes around it, as package settings does.
const char *setting(const char *name, char value[SETTING_SIZE]);
// Says whether a variable that is a switch is on.
int is_switched_on(const char *name);

// Lets the launcher read standard error. MPICH's drops what is unread at an abort.
void await_reader(void);
// These print a cause and end the job: the first by leaving it, the second through BLACS.
_Noreturn void exit_with(const char *routine, const char *cause);
_Noreturn void abort_call(const pblas_call *call, const char *cause);
// Says why a call is left to ScaLAPACK. A loop of such calls gets one line.
void explain(const char *routine, const char *obstacle);

double seconds_now(void);
// Says whether COSMA_LOG asks for a line on each call.
int is_logging(void);
// Prints that line, if so.
void log_call(const pblas_call *call, const char *path, double seconds);

#pragma GCC visibility pop

#endif
