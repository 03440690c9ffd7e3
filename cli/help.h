/* --help, made from the commands and the table of flags. */
#ifndef VIT22_CLI_HELP_H
#define VIT22_CLI_HELP_H

#include <stdio.h>

#include "command.h"

void help_program(FILE *stream, const command *const *commands, size_t count);
void help_command(const command *cmd);

#endif
