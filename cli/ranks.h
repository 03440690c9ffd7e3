/* The program under mpirun: rank 0 alone speaks, for all. */
#ifndef VIT22_CLI_RANKS_H
#define VIT22_CLI_RANKS_H

#include "command.h"

/* Returns an exit status. */
int ranks_start(void);
int ranks_count(void);

/* Around what each rank does on its own. An error in between is held back; then the first rank's that failed is told,
 * and all get its exit status in place of their own. */
void ranks_part(void);
int ranks_meet(int status);

#endif
