// The table of calls that COSMA_REPORT asks for, which rank 0 prints at exit.
#ifndef COSMA_REPORT_H
#define COSMA_REPORT_H

#include "call.h"
#include "rule.h"

#pragma GCC visibility push(hidden)

// Reads the variable, and returns whether this process reports. MPI must be running.
int open_report(void);
// Counts a call, if it does.
void report_call(const pblas_call *call, verdict outcome, double seconds);
// Returns where such a call went, as the log and the table say it.
const char *path_of(verdict outcome);

#pragma GCC visibility pop

#endif
