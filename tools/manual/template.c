/* Copies a template from stdin to stdout. A line that ends with a part's marker becomes that part of every command. */
#include <string.h>

#include "manual.h"

static const struct {
    const char *marker;
    void (*print)(const command *cmd);
} parts[] = {
    {"{{man_synopsis}}\n", man_synopsis}, {"{{man_section}}\n", man_section}, {"{{bash_name}}\n", bash_name},
    {"{{bash_flags}}\n", bash_flags},     {"{{zsh_name}}\n", zsh_name},       {"{{zsh_flags}}\n", zsh_flags},
    {"{{fish_name}}\n", fish_name},       {"{{fish_flags}}\n", fish_flags},
};

/* cli/main.c calls this in place of help_program: see cmake/manual.cmake. */
void template_fill(FILE *stream, const command *const *commands, size_t count)
{
    char line[1024];
    while (fgets(line, sizeof line, stdin)) {
        size_t part = 0;
        while (part < COUNT_OF(parts) && !strstr(line, parts[part].marker))
            part++;
        if (part == COUNT_OF(parts))
            fputs(line, stream);
        else
            for (size_t i = 0; i < count; i++)
                parts[part].print(commands[i]);
    }
}
