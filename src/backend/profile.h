/* A back end that hands each operation to another, and times it. */
#ifndef VIT22_BACKEND_PROFILE_H
#define VIT22_BACKEND_PROFILE_H

#include "backend/backend.h"

enum { PROFILE_ROWS = 256 };

typedef enum {
    DIRECTION_NONE,
    DIRECTION_FORWARD,
    DIRECTION_BACKWARD,
    DIRECTION_INPUT_GRADIENT, /* these two are the halves of a linear layer's way back */
    DIRECTION_WEIGHT_GRADIENT
} op_direction;

typedef struct {
    const char *name; /* static: "linear" */
    op_direction direction;
    /* A linear layer's rows, inputs and outputs; attention's heads in all sequences, queries and keys; else zeros. */
    int64_t shape[3];
} operation_kind;

typedef struct {
    operation_kind kind;
    int64_t calls;
    double seconds;
    double flops; /* the useful ones of matmuls; 0 for an operation that has none */
} profile_row;

/* Starts as {0}. Kinds that come too late for a row of their own share the last, "other". */
typedef struct {
    profile_row rows[PROFILE_ROWS];
    int count;
} op_profile;

/* Adds to `profile`, which must outlive it. It gives the bits of `inner`, whose operations must have ended when they
 * return. It owns `inner`, and closes that at once if it fails. */
backend *backend_open_profiled(backend *inner, op_profile *profile, vit22_error *err);

/* Puts the longest first. */
void profile_sort(op_profile *profile);

#endif
