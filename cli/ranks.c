#include "ranks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "signals.h"

static int rank, count = 1;
static vit22_error held;

int ranks_start(void)
{
    vit22_error err;
    vit22_status status = vit22_ranks_start(&rank, &count, &err);
    if (rank > 0)
        console_mute();
    return status ? console_failure(&err) : EXIT_DONE;
}

/* The launcher reports the status of whichever rank ends first. */
int ranks_finish(int status)
{
    vit22_error stop = {signals_received() ? VIT22_ERROR_CANCELLED : VIT22_OK};
    snprintf(stop.message, sizeof stop.message, "%d", signals_received());
    if (count > 1 && vit22_ranks_agree(&stop) == VIT22_ERROR_CANCELLED && status >= EXIT_SIGNAL)
        status = EXIT_SIGNAL + (int)strtol(stop.message, NULL, 10);
    vit22_ranks_finish();
    return status;
}

int ranks_count(void)
{
    return count;
}

bool ranks_is_first(void)
{
    return rank == 0;
}

void ranks_part(void)
{
    held = (vit22_error){VIT22_OK};
    if (count > 1)
        console_hold_errors(&held);
}

static vit22_status error_of_exit(int status)
{
    if (status >= EXIT_SIGNAL)
        return VIT22_ERROR_CANCELLED;
    if (status == EXIT_USAGE)
        return VIT22_ERROR_USAGE;
    return status == EXIT_DONE ? VIT22_OK : VIT22_ERROR_IO;
}

int ranks_meet(int status)
{
    if (count == 1)
        return status;
    console_hold_errors(NULL);
    held.status = error_of_exit(status);
    return vit22_ranks_agree(&held) ? console_failure(&held) : EXIT_DONE;
}

int ranks_match(const char *what, const char *value)
{
    if (count == 1)
        return EXIT_DONE;
    /* When every rank fails, all get rank 0's message. That carries its value. */
    vit22_error mine = {VIT22_ERROR_CONFLICT};
    snprintf(mine.message, sizeof mine.message, "%s", value);
    vit22_error first = mine;
    vit22_ranks_agree(&first);

    ranks_part();
    bool same = strcmp(mine.message, first.message) == 0;
    if (!same)
        console_error("%s is '%s', but on rank 0 '%s'; every rank needs the same command, and must see the same files",
                      what, mine.message, first.message);
    return ranks_meet(same ? EXIT_DONE : EXIT_FAILED);
}

static int open_model_if(bool in_turn, const invocation *call, vit22_model **model)
{
    vit22_error err;
    ranks_part();
    bool failed = in_turn && vit22_model_open_with(call->model, call->options, &console_observer, model, &err);
    return ranks_meet(failed ? console_failure(&err) : EXIT_DONE);
}

/* Rank 0 downloads ahead of the others: its progress is seen, and a shared cache may lie where locks do not work. */
int ranks_open_model(const invocation *call, vit22_model **model)
{
    bool ahead = rank == 0 && strncmp(call->model, "hf:", strlen("hf:")) == 0;
    int status = open_model_if(ahead, call, model);
    return status == EXIT_DONE ? open_model_if(!ahead, call, model) : status;
}
