/* What a command is, and what it is given. */
#ifndef VIT22_CLI_COMMAND_H
#define VIT22_CLI_COMMAND_H

#include <stdbool.h>

#include "vit22.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* An interrupt adds its signal's number to EXIT_SIGNAL. */
enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_DIVERGED = 3, EXIT_INPUT_FAILED = 4, EXIT_SIGNAL = 128 };

/* A command line, taken apart. Its strings are argv's. */
typedef struct {
    vit22_options *options;
    char **operands;
    size_t operand_count;
    char model[VIT22_VALUE_SIZE]; /* the option of that name; empty if there is none */
    bool describes_model;         /* it has an option that is not about the machine */

    /* The flags that concern the program alone. */
    const char *output, *heat_map;
    const char **vary; /* with room for every word */
    size_t vary_count;
    size_t top;
    bool logits, per_frame, json, csv, quiet;
} invocation;

typedef struct {
    const char *name;
    unsigned bit; /* in vit22_option.commands */
    const char *usage, *summary, *example;
    const char *operand; /* its name, or NULL if the command takes none */
    const char *output;  /* how to give it, such as "-o RUN"; NULL if the command takes none */
    bool many_operands, needs_model;
    bool takes_ranks;                   /* it can run under mpirun */
    int (*run)(const invocation *call); /* returns the exit status */
} command;

extern const command train_command, eval_command, predict_command, info_command, bench_command, diagnose_command,
    sweep_command, probe_command, calibrate_command, embed_command, convert_command, check_command, split_command;

#endif
