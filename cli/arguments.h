/* Taking a command's words apart. */
#ifndef VIT22_CLI_ARGUMENTS_H
#define VIT22_CLI_ARGUMENTS_H

#include "command.h"

/* Whether --help or -h comes before any "--". */
bool arguments_ask_for_help(int count, char **words);
/* Fills `call`, whose options and `vary` exist already, and moves the operands to the front of `words`. Returns
 * EXIT_DONE, or says what is wrong and returns another status. */
int arguments_parse(const command *cmd, int count, char **words, invocation *call);
/* Whether a switch of the library's is on. */
bool arguments_switch(const invocation *call, const char *name);

#endif
