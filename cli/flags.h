/* Every flag: the library's options, and then the few that concern the program alone. */
#ifndef VIT22_CLI_FLAGS_H
#define VIT22_CLI_FLAGS_H

#include "command.h"

#define EVERY_COMMAND (~0U)

typedef enum {
    FLAG_OPTION,
    FLAG_OUTPUT,
    FLAG_VARY,
    FLAG_TOP,
    FLAG_LOGITS,
    FLAG_PER_FRAME,
    FLAG_HEAT_MAP,
    FLAG_CSV,
    FLAG_JSON,
    FLAG_QUIET,
    FLAG_HELP
} flag_kind;

typedef struct {
    flag_kind kind;
    vit22_option option;
    char letter; /* of its short form, or 0 */
} flag;

/* Two flags may share a name, if no command takes both. */
size_t flag_count(void);
flag flag_at(size_t index);

#endif
