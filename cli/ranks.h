/* The program under mpirun: rank 0 alone speaks, for all. Every rank must call these alike. Those that return a number
 * and say no more return an exit status. */
#ifndef VIT22_CLI_RANKS_H
#define VIT22_CLI_RANKS_H

#include "command.h"

int ranks_start(void);
/* Leaves the job. A rank that was stopped by another's signal gets that one's status. */
int ranks_finish(int status);

/* How many there are. */
int ranks_count(void);
bool ranks_is_first(void);

/* Around what each rank does on its own. An error in between is held back; then the first rank's that failed is told,
 * and all get its exit status in place of their own. */
void ranks_part(void);
int ranks_meet(int status);

/* Fails on all unless every rank has the value that rank 0 has. `what` names it, as "the command" does. */
int ranks_match(const char *what, const char *value);
/* Close the model after a failure too. */
int ranks_open_model(const invocation *call, vit22_model **model);

#endif
