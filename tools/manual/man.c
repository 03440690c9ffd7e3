/* Commands and their flags, as roff. */
#include <ctype.h>
#include <string.h>

#include "manual.h"

/* A hyphen and a quote must come out as they are typed, and no line may start as a request does. */
static void print_roff(const char *text)
{
    if (*text == '.')
        fputs("\\&", stdout);
    for (; *text; text++) {
        const char *escape = *text == '-' ? "\\-" : *text == '\'' ? "\\(aq" : *text == '\\' ? "\\e" : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*text);
    }
}

static void print_between(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    print_roff(text);
    fputs(after, stdout);
}

static void print_flag(const flag *f)
{
    const vit22_option *option = &f->option;
    puts(".TP");
    if (f->letter)
        printf("\\fB\\-%c\\fR, ", f->letter);
    print_between("\\fB\\-\\-", option->name, "\\fR");
    if (!option->bare && !option->choices)
        print_between(" \\fI", option->value_name, "\\fR");
    for (size_t i = 0; !option->bare && option->choices && option->choices[i]; i++)
        print_between(i ? "|\\fB" : " \\fB", option->choices[i], "\\fR");
    print_between("\n", option->help, ".\n");
    if (!option->bare && option->default_text)
        print_between("Default: ", option->default_text, ".\n");
}

void man_synopsis(const command *cmd)
{
    print_between("\\fBvit22 ", cmd->name, "\\fR ");
    print_between("", cmd->usage, " [options]\n");
}

void man_section(const command *cmd)
{
    fputs(".SH VIT22 ", stdout);
    for (const char *c = cmd->name; *c; c++)
        putchar(toupper((unsigned char)*c));
    print_between("\n", cmd->summary, ".\n");
    print_between(".PP\n.RS 4\n", cmd->example, "\n.RE\n");
    const char *group = "";
    flag f;
    for (size_t at = 0; help_next_flag(cmd, &at, &f); group = f.option.group) {
        if (strcmp(group, f.option.group) != 0)
            print_between(".SS ", f.option.group, "\n");
        print_flag(&f);
    }
}
