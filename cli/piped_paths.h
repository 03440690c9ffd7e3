/* The paths that the input "-" stands for. */
#ifndef VIT22_CLI_PIPED_PATHS_H
#define VIT22_CLI_PIPED_PATHS_H

#include "path_list.h"

/* Reads stdin to its end, and finds at least one path. Returns an exit status. Free the text after a failure too. */
int piped_paths_read(path_list *list);

#endif
