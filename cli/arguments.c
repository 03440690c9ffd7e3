#include "arguments.h"

#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "flags.h"

#define REFUSE(...) (console_error(__VA_ARGS__), EXIT_USAGE)

enum { NAME_SIZE = 64 };

bool arguments_ask_for_help(int count, char **words)
{
    for (int i = 0; i < count && strcmp(words[i], "--") != 0; i++)
        if (strcmp(words[i], "--help") == 0 || strcmp(words[i], "-h") == 0)
            return true;
    return false;
}

bool arguments_switch(const invocation *call, const char *name)
{
    char value[sizeof "off"];
    return !vit22_options_get(call->options, name, value, sizeof value, NULL) && strcmp(value, "on") == 0;
}

/* "--mlp_width=8" gives "mlp-width". A name too long for any flag is cut. */
static void name_in(const char *word, char name[static NAME_SIZE])
{
    word += word[1] == '-' ? 2 : 1;
    size_t length = 0;
    for (; length < NAME_SIZE - 1 && word[length] && word[length] != '='; length++)
        name[length] = (char)(word[length] == '_' ? '-' : word[length]);
    name[length] = '\0';
}

/* Among the flags that one of `commands` takes. */
static bool find_flag(const char *word, unsigned commands, flag *found)
{
    char name[NAME_SIZE];
    name_in(word, name);
    for (size_t i = 0; i < flag_count(); i++) {
        *found = flag_at(i);
        bool is_letter = found->letter && name[0] == found->letter && !name[1];
        if ((found->option.commands & commands) && (word[1] == '-' ? strcmp(name, found->option.name) == 0 : is_letter))
            return true;
    }
    return false;
}

static int refuse_flag(const command *cmd, const char *word)
{
    flag other;
    if (find_flag(word, EVERY_COMMAND, &other))
        return REFUSE("%s does not take --%s; see 'vit22 %s --help'", cmd->name, other.option.name, cmd->name);
    char name[NAME_SIZE];
    name_in(word, name);
    const char *nearest = "help";
    for (size_t i = 0; i < flag_count(); i++) {
        vit22_option option = flag_at(i).option;
        if (option.commands & cmd->bit)
            nearest = vit22_nearest_name(name, (const char *[]){nearest, option.name}, 2);
    }
    return REFUSE("%s has no option %.*s; did you mean --%s?", cmd->name, (int)strcspn(word, "="), word, nearest);
}

static int set_top(const char *value, invocation *call)
{
    call->top = value[strspn(value, "0123456789")] ? 0 : strtoul(value, NULL, 10);
    return call->top ? EXIT_DONE : REFUSE("--top must be a whole number of at least 1, not '%s'", value);
}

static int set_option(const char *name, const char *value, invocation *call)
{
    vit22_error err;
    call->describes_model |= strcmp(name, "threads") != 0 && strcmp(name, "max-memory") != 0;
    return vit22_options_set(call->options, name, value, &err) ? console_failure(&err) : EXIT_DONE;
}

static int apply(const flag *f, const char *value, invocation *call)
{
    switch (f->kind) {
    case FLAG_OPTION:
        return set_option(f->option.name, value, call);
    case FLAG_TOP:
        return set_top(value, call);
    case FLAG_OUTPUT:
        call->output = value;
        break;
    case FLAG_VARY:
        call->vary[call->vary_count++] = value;
        break;
    case FLAG_LOGITS:
        call->logits = true;
        break;
    case FLAG_PER_FRAME:
        call->per_frame = true;
        break;
    case FLAG_HEAT_MAP:
        call->heat_map = value;
        break;
    case FLAG_CSV:
        call->csv = true;
        break;
    case FLAG_JSON:
        call->json = true;
        break;
    case FLAG_QUIET:
        call->quiet = true;
        break;
    case FLAG_HELP: /* answered before parsing */
        break;
    }
    return EXIT_DONE;
}

/* Takes the flag at words[*at], and moves on to its value if that is a word of its own. */
static int take_flag(const command *cmd, int count, char **words, int *at, invocation *call)
{
    flag f;
    if (!find_flag(words[*at], cmd->bit, &f))
        return refuse_flag(cmd, words[*at]);

    const char *equals = strchr(words[*at], '=');
    if (f.option.bare)
        return equals ? REFUSE("--%s takes no value", f.option.name) : apply(&f, "on", call);
    const char *value = "";
    if (equals)
        value = equals + 1;
    else if (*at + 1 < count && strncmp(words[*at + 1], "--", 2) != 0)
        value = words[++*at];
    return *value ? apply(&f, value, call) : REFUSE("--%s needs a value", f.option.name);
}

static int check_complete(const command *cmd, const invocation *call)
{
    size_t allowed = cmd->operand ? 1 : 0;
    if (!cmd->many_operands && allowed && call->operand_count > allowed && strstr(call->operands[allowed], ".tar"))
        return REFUSE("%s takes one DATA; give the shards' folder, or their range in quotes, as 'shard-{000..015}.tar'",
                      cmd->name);
    if (!cmd->many_operands && call->operand_count > allowed)
        return REFUSE("unexpected argument '%s'; usage: vit22 %s %s", call->operands[allowed], cmd->name, cmd->usage);
    if (call->output && strcmp(call->output, "-") == 0)
        return REFUSE("%s cannot write to stdout; give %s", cmd->name, cmd->output);
    const char *missing = NULL;
    if (!call->output)
        missing = cmd->output;
    if (cmd->operand && call->operand_count == 0)
        missing = cmd->operand;
    if (cmd->needs_model && !call->model[0])
        missing = "-m MODEL";
    return missing ? REFUSE("%s needs %s; usage: vit22 %s %s", cmd->name, missing, cmd->name, cmd->usage) : EXIT_DONE;
}

int arguments_parse(const command *cmd, int count, char **words, invocation *call)
{
    call->operands = words;
    bool flags_ended = false;
    for (int at = 0; at < count; at++) {
        int status = EXIT_DONE;
        if (flags_ended || words[at][0] != '-' || !words[at][1])
            words[call->operand_count++] = words[at];
        else if (strcmp(words[at], "--") == 0)
            flags_ended = true;
        else
            status = take_flag(cmd, count, words, &at, call);
        if (status != EXIT_DONE)
            return status;
    }
    vit22_error err;
    if (vit22_options_get(call->options, "model", call->model, sizeof call->model, &err))
        return console_failure(&err);
    return check_complete(cmd, call);
}
