#include "help.h"

#include <string.h>

enum { HELP_COLUMN = 32, LINE_WIDTH = 100 };

enum {
    ONLY_RUNS = VIT22_COMMAND_EVAL | VIT22_COMMAND_PREDICT | VIT22_COMMAND_EMBED | VIT22_COMMAND_PROBE |
                VIT22_COMMAND_CALIBRATE | VIT22_COMMAND_DIAGNOSE
};

static const char left_out[] = "For a checkpoint whose config leaves them out";

/* An option's words are written for training. These commands need others; NULL keeps what is there. */
static const vit22_option rewordings[] = {
    {.name = "image-size", .commands = ONLY_RUNS, .default_text = "the model's"},
    {.name = "fit", .commands = ONLY_RUNS, .default_text = "the model's"},
    {.name = "heads", .commands = ONLY_RUNS, .group = left_out, .default_text = "the model's"},
    {.name = "gelu", .commands = ONLY_RUNS, .group = left_out, .default_text = "the model's"},
    {.name = "norm-epsilon", .commands = ONLY_RUNS, .group = left_out, .default_text = "the model's"},
    {.name = "batch", .commands = ONLY_RUNS, .help = "Images at a time", .default_text = "by the model's size"},
    {.name = "seed",
     .commands = VIT22_COMMAND_PROBE,
     .group = "Data",
     .help = "Decides which images are held out, and which are the shots"},
    {.name = "seed",
     .commands = VIT22_COMMAND_CONVERT,
     .group = "Architecture",
     .help = "Decides a new model's weights"},
    {.name = "seed", .commands = VIT22_COMMAND_CALIBRATE, .group = "Data", .help = "Decides which images are held out"},
    {.name = "seed",
     .commands = VIT22_COMMAND_SPLIT,
     .group = "Data",
     .help = "Decides which images go to which split"},
    {.name = "val-fraction", .commands = VIT22_COMMAND_SPLIT, .default_text = "0.1"},
    {.name = "val-fraction",
     .commands = VIT22_COMMAND_SWEEP,
     .default_text = "0.1, unless there is a validation split"},
    {.name = "frames",
     .commands = VIT22_COMMAND_CHECK | VIT22_COMMAND_SPLIT,
     .help = "Take videos if above 0",
     .default_text = "0"},
    {.name = "strict", .commands = VIT22_COMMAND_CHECK, .help = "Fail if there is any problem"},
};

static void reword(const command *cmd, vit22_option *option)
{
    for (const vit22_option *r = rewordings; r < rewordings + COUNT_OF(rewordings); r++)
        if ((r->commands & cmd->bit) && strcmp(r->name, option->name) == 0) {
            option->group = r->group ? r->group : option->group;
            option->help = r->help ? r->help : option->help;
            option->default_text = r->default_text ? r->default_text : option->default_text;
        }
}

bool help_next_flag(const command *cmd, size_t *at, flag *f)
{
    while (*at < flag_count()) {
        *f = flag_at((*at)++);
        if (f->option.commands & cmd->bit) {
            reword(cmd, &f->option);
            return true;
        }
    }
    return false;
}

void help_program(FILE *stream, const command *const *commands, size_t count)
{
    fputs("Train and run Vision Transformers with the ViT-22B architecture.\n\n"
          "Usage: vit22 COMMAND [options]\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < count; i++)
        fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExample:\n", stream);
    for (size_t i = 0; i < count; i++)
        fprintf(stream, "  %s\n", commands[i]->example);
    fputs("\n'vit22 COMMAND --help' lists a command's options, and 'vit22 --version' names the release.\n", stream);
}

/* Returns the column that it reached. */
static int print_form(const flag *f)
{
    int column = f->letter ? printf("  -%c, ", f->letter) : printf("      ");
    column += printf("--%s", f->option.name);
    if (f->option.bare)
        return column;
    if (!f->option.choices)
        return column + printf(" %s", f->option.value_name);
    for (size_t i = 0; f->option.choices[i]; i++)
        column += printf("%c%s", i ? '|' : ' ', f->option.choices[i]);
    return column;
}

/* Carries on from `column`, breaking lines between words. */
static void print_wrapped(const char *text, int column)
{
    for (bool first = true; *text; first = false) {
        int length = (int)strcspn(text, " ");
        if (first ? column >= HELP_COLUMN - 1 : column + 1 + length > LINE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length, text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

static void print_flag(const flag *f)
{
    char text[512];
    const char *fallback = f->option.bare ? NULL : f->option.default_text;
    snprintf(text, sizeof text, fallback ? "%s (default: %s)" : "%s", f->option.help, fallback);
    print_wrapped(text, print_form(f));
}

void help_command(const command *cmd)
{
    printf("%s.\n\nUsage: vit22 %s %s [options]\n", cmd->summary, cmd->name, cmd->usage);
    if (strstr(cmd->usage, "DATA"))
        puts("\nDATA is a folder with a folder for each class, a CSV or TSV manifest, tar shards or IDX files.");
    if (strstr(cmd->usage, "INPUT"))
        puts("\nINPUT is an image, a video, a folder of them, or - for a list of paths on stdin.");
    printf("\nExample:\n  %s\n", cmd->example);
    const char *group = "";
    flag f;
    for (size_t at = 0; help_next_flag(cmd, &at, &f);) {
        if (strcmp(group, f.option.group) != 0)
            printf("\n%s:\n", f.option.group);
        group = f.option.group;
        print_flag(&f);
    }
}
