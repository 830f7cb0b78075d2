// What the engine's C files share.
#ifndef COSMA_GUEST_H
#define COSMA_GUEST_H

#include <fenv.h>
#include <sched.h>
#include <signal.h>

#pragma GCC visibility push(hidden)

// Returns the CPUs that this process was given.
cpu_set_t rank_cpus(void);

// Saves this thread's floating-point environment, and gives it the one that Go
// expects: no traps, and rounding to nearest.
void set_floating_point_aside(fenv_t *hosts);

// Blocks all signals on this thread, and returns the mask that it had.
sigset_t block_signals(void);
// Keeps them blocked when Go first takes this thread. They must be blocked now.
void keep_signals_blocked(void);

// Returns the last text that set_emulation_text was given, or NULL.
const char *emulation_text(void);

#pragma GCC visibility pop

// Copies the text of this process's tally of emulation.
void set_emulation_text(const char *text, size_t length);

// With open set, lets the host's signals in if this is a thread of the host's,
// and without, shuts them out again. See package guest.
void signal_gate(int open);

#endif
