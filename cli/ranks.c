#include "ranks.h"

#include <stdio.h>

#include "console.h"

static int count = 1;
static vit22_error held;

int ranks_start(void)
{
    int rank = 0;
    vit22_error err;
    if (vit22_ranks_start(&rank, &count, &err))
        return console_failure(&err);
    if (rank > 0)
        console_mute();
    return EXIT_DONE;
}

int ranks_count(void)
{
    return count;
}

void ranks_part(void)
{
    held = (vit22_error){VIT22_OK};
    if (count > 1)
        console_hold_errors(&held);
}

int ranks_meet(int status)
{
    if (count == 1)
        return status;
    console_hold_errors(NULL);
    held.status = VIT22_OK;
    if (status != EXIT_DONE)
        held.status = status == EXIT_USAGE    ? VIT22_ERROR_USAGE
                      : status >= EXIT_SIGNAL ? VIT22_ERROR_CANCELLED
                                              : VIT22_ERROR_IO;
    return vit22_ranks_agree(&held) ? console_failure(&held) : EXIT_DONE;
}
