/* The parts of the man page and of the completions that come from the program's tables. Each prints one command's. */
#ifndef VIT22_TOOLS_MANUAL_H
#define VIT22_TOOLS_MANUAL_H

#include "help.h"

void man_synopsis(const command *cmd);
void man_section(const command *cmd);

void bash_name(const command *cmd);
void bash_flags(const command *cmd);
void zsh_name(const command *cmd);
void zsh_flags(const command *cmd);
void fish_name(const command *cmd);
void fish_flags(const command *cmd);

#endif
