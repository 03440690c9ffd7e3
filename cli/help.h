/* --help, made from the commands and the table of flags. */
#ifndef VIT22_CLI_HELP_H
#define VIT22_CLI_HELP_H

#include <stdio.h>

#include "flags.h"

void help_program(FILE *stream, const command *const *commands, size_t count);
void help_command(const command *cmd);
/* Steps through a command's flags, in that command's words. `*at` starts at 0. */
bool help_next_flag(const command *cmd, size_t *at, flag *f);

#endif
