/* A diagnosis in words. */
#ifndef VIT22_CLI_EXPLAIN_H
#define VIT22_CLI_EXPLAIN_H

#include "command.h"

/* Prints what happened and why it matters. `table` is the diagnosis's own. */
void explain_run(const vit22_diagnosis *d, const vit22_table *table);
void explain_model(const vit22_diagnosis *d);

/* The command that replays `run` with the cure, for a shell; the caller frees it. NULL if there is none. */
char *replay_command(const vit22_diagnosis *d, const char *run);

#endif
