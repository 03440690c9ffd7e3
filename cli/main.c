/* Picks the command, runs it, and makes sure that its results were written. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arguments.h"
#include "console.h"
#include "help.h"
#include "ranks.h"
#include "signals.h"

static const command *const commands[] = {&probe_command,   &train_command, &eval_command,     &calibrate_command,
                                          &predict_command, &embed_command, &diagnose_command, &sweep_command,
                                          &check_command,   &split_command, &convert_command,  &info_command,
                                          &bench_command};

static const command *find_command(const char *name)
{
    const char *names[COUNT_OF(commands) + 2] = {"--help", "--version"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
        names[i + 2] = commands[i]->name;
    }
    console_error("there is no command '%s'; did you mean '%s'?", name,
                  vit22_nearest_name(name, names, COUNT_OF(names)));
    return NULL;
}

static int prepare(const command *cmd, int count, char **words, invocation *call)
{
    vit22_error err;
    if (ranks_count() > 1 && !cmd->takes_ranks) {
        console_error("%s runs in one process; start it without mpirun, or set VIT22_MPI=off to run one in each rank",
                      cmd->name);
        return EXIT_USAGE;
    }
    if (vit22_options_new(&call->options, &err))
        return console_failure(&err);
    call->vary = calloc((size_t)count + 1, sizeof *call->vary);
    return call->vary ? arguments_parse(cmd, count, words, call)
                      : console_failure(&(vit22_error){VIT22_ERROR_MEMORY, "out of memory"});
}

static int run_command(const command *cmd, int count, char **words)
{
    invocation call = {.top = 1};
    ranks_part();
    int status = ranks_meet(prepare(cmd, count, words, &call));
    if (status == EXIT_DONE) {
        console_set_quiet(call.quiet);
        status = cmd->run(&call);
    }
    free(call.vary);
    vit22_options_free(call.options);
    return status;
}

/* What decides the way through `dispatch`. */
static const char *first_word(int count, char **words)
{
    if (count <= 0)
        return "";
    return arguments_ask_for_help(count, words) ? "--help" : words[0];
}

static int dispatch(int count, char **words)
{
    if (count <= 0) {
        if (ranks_is_first())
            help_program(stderr, commands, COUNT_OF(commands));
        return EXIT_USAGE;
    }
    if (strcmp(words[0], "--version") == 0) {
        printf("vit22 %s\n", vit22_version());
        return EXIT_DONE;
    }
    bool help_word = strcmp(words[0], "help") == 0;
    if (arguments_ask_for_help(1, words) || (help_word && count == 1)) {
        help_program(stdout, commands, COUNT_OF(commands));
        return EXIT_DONE;
    }
    const command *cmd = find_command(words[help_word ? 1 : 0]);
    if (!cmd)
        return EXIT_USAGE;
    if (help_word || arguments_ask_for_help(count, words)) {
        help_command(cmd);
        return EXIT_DONE;
    }
    return run_command(cmd, count - 1, words + 1);
}

int main(int argc, char **argv)
{
    console_open();
    int status = ranks_start();
    signals_catch();
    if (status == EXIT_DONE)
        status = ranks_match("the command", first_word(argc - 1, argv + 1));
    if (status == EXIT_DONE)
        status = dispatch(argc - 1, argv + 1);
    bool finished = status == EXIT_DONE || status == EXIT_INPUT_FAILED;
    return ranks_finish(!console_flush() && finished ? EXIT_FAILED : status);
}
