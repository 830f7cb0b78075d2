// How a drop-in defines its symbols. Each only gathers its arguments for dispatch.
#ifndef COSMA_SHIM_H
#define COSMA_SHIM_H

#include "call.h"

// Has the engine or ScaLAPACK compute a call.
__attribute__((visibility("hidden"))) void dispatch(routine_id id, cosma_kind kind, const argument arguments[MOST_ARGUMENTS]);

// LIST_n(argument) is n parameters, and LIST_n() their names.
#define LIST_11(T) T a1, T a2, T a3, T a4, T a5, T a6, T a7, T a8, T a9, T a10, T a11
#define LIST_12(T) LIST_11(T), T a12
#define LIST_13(T) LIST_12(T), T a13
#define LIST_14(T) LIST_13(T), T a14
#define LIST_15(T) LIST_14(T), T a15
#define LIST_18(T) LIST_15(T), T a16, T a17, T a18
#define LIST_19(T) LIST_18(T), T a19

// Defines a function of count arguments, in all the spellings that compilers give it.
#define DEFINE(lower, UPPER, id, kind, count) \
	void lower##_(LIST_##count(argument)) { dispatch(id, kind, (argument[MOST_ARGUMENTS]){LIST_##count()}); } \
	SPELLINGS_OF(lower##_) lower, lower##__, UPPER, UPPER##_

#define DEFINE_REAL(name, ID, count) \
	DEFINE(ps##name, PS##ID, ID, COSMA_FLOAT, count); \
	DEFINE(pd##name, PD##ID, ID, COSMA_DOUBLE, count)

#define DEFINE_COMPLEX(name, ID, count) \
	DEFINE(pc##name, PC##ID, ID, COSMA_ZFLOAT, count); \
	DEFINE(pz##name, PZ##ID, ID, COSMA_ZDOUBLE, count)

#define DEFINE_ALL(name, ID, count) \
	DEFINE_REAL(name, ID, count); \
	DEFINE_COMPLEX(name, ID, count)

#endif
