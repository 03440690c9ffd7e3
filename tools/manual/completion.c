/* Commands and their flags, as each shell's completion takes them. */
#include <string.h>

#include "manual.h"

typedef enum { NO_VALUE, ANY_TEXT, WORDS, PATHS, FOLDERS } value_kind;

/* An option whose value is a NAME has no table of choices, but may list them, as in "Preset: micro, tiny or small". */
static const char *names_in_help(const vit22_option *option)
{
    return strcmp(option->value_name, "NAME") == 0 ? strstr(option->help, ": ") : NULL;
}

static value_kind kind_of(const vit22_option *option)
{
    static const char *const paths[] = {"FILE", "MODEL", "RUN", "PATH"};
    if (option->bare)
        return NO_VALUE;
    if (option->choices || names_in_help(option))
        return WORDS;
    if (strcmp(option->value_name, "DIR") == 0)
        return FOLDERS;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (strncmp(option->value_name, paths[i], strlen(paths[i])) == 0)
            return PATHS;
    return strchr(option->value_name, '.') ? PATHS : ANY_TEXT; /* X.npy */
}

static void print_words(const vit22_option *option)
{
    for (size_t i = 0; option->choices && option->choices[i]; i++)
        printf("%s%s", i ? " " : "", option->choices[i]);
    if (option->choices)
        return;
    for (const char *c = names_in_help(option) + strlen(": "); *c; c++) {
        if (strncmp(c, " or ", 4) == 0)
            c += 3;
        if (*c != ',')
            putchar(*c);
    }
}

/* For the inside of single quotes. Each of `special` gets a backslash. */
static void print_quoted(const char *text, const char *special)
{
    for (; *text; text++)
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
}

/* ---- bash ---- */

void bash_name(const command *cmd)
{
    printf("        %s\n", cmd->name);
}

static void bash_value(const vit22_option *option)
{
    value_kind kind = kind_of(option);
    if (kind != NO_VALUE)
        fputs(kind == PATHS ? "=/" : kind == FOLDERS ? "=//" : "=", stdout);
    if (kind == WORDS)
        print_words(option);
}

void bash_flags(const command *cmd)
{
    printf("    %s)\n        takes_paths=%s\n        flags=(\n", cmd->name, cmd->operand ? "true" : "false");
    flag f;
    for (size_t at = 0; help_next_flag(cmd, &at, &f);) {
        printf("            '--%s", f.option.name);
        bash_value(&f.option);
        if (f.letter) {
            printf("' '-%c", f.letter);
            bash_value(&f.option);
        }
        puts("'");
    }
    puts("        )\n        ;;");
}

/* ---- zsh ---- */

void zsh_name(const command *cmd)
{
    printf("    '%s:", cmd->name);
    print_quoted(cmd->summary, "\\");
    puts("'");
}

static void zsh_flag(const flag *f)
{
    const vit22_option *option = &f->option;
    value_kind kind = kind_of(option);
    const char *equals = kind == NO_VALUE ? "" : "=";
    if (f->letter)
        printf("        '(-%c --%s)'{-%c,--%s%s}'[", f->letter, option->name, f->letter, option->name, equals);
    else
        printf("        '%s--%s%s[", f->kind == FLAG_VARY ? "*" : "", option->name, equals);
    print_quoted(option->help, "\\[]");
    putchar(']');
    if (kind != NO_VALUE) {
        putchar(':');
        print_quoted(option->value_name ? option->value_name : option->name, "\\:");
        fputs(kind == PATHS ? ":_files" : kind == FOLDERS ? ":_files -/" : kind == WORDS ? ":(" : ": ", stdout);
    }
    if (kind == WORDS) {
        print_words(option);
        putchar(')');
    }
    puts("'");
}

void zsh_flags(const command *cmd)
{
    printf("%s)\n    specs=(\n", cmd->name);
    flag f;
    for (size_t at = 0; help_next_flag(cmd, &at, &f);)
        zsh_flag(&f);
    if (cmd->operand)
        printf("        '%s:%s:_files'\n", cmd->many_operands ? "*" : "", cmd->operand);
    puts("    )\n    ;;");
}

/* ---- fish ---- */

static void fish_description(const char *text)
{
    fputs(" -d '", stdout);
    print_quoted(text, "\\");
    puts("'");
}

void fish_name(const command *cmd)
{
    printf("complete -c vit22 -n __vit22_wants_command -a %s", cmd->name);
    fish_description(cmd->summary);
}

void fish_flags(const command *cmd)
{
    static const char *const values[] = {[NO_VALUE] = "",
                                         [ANY_TEXT] = " -x",
                                         [WORDS] = " -x -a '",
                                         [PATHS] = " -r -F",
                                         [FOLDERS] = " -x -a '(__fish_complete_directories)'"};
    if (!cmd->operand)
        printf("complete -c vit22 -n '__vit22_runs %s' -f\n", cmd->name);
    flag f;
    for (size_t at = 0; help_next_flag(cmd, &at, &f);) {
        printf("complete -c vit22 -n '__vit22_runs %s' -l %s", cmd->name, f.option.name);
        if (f.letter)
            printf(" -s %c", f.letter);
        fputs(values[kind_of(&f.option)], stdout);
        if (kind_of(&f.option) == WORDS) {
            print_words(&f.option);
            putchar('\'');
        }
        fish_description(f.option.help);
    }
}
