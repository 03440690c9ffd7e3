#include "comm/agree.h"

#include <string.h>

#include "base/random.h"

typedef struct {
    uint64_t subject;
    uint16_t failed, concluded;
    uint32_t leaving;
} vote;

static vote votes[COMM_MOST_RANKS];

/* The same on every rank. */
static struct {
    bool failed, for_good;
    vit22_error err;
} common;

static void share_failure(const comm *world, int first, int failures, const vit22_error *err)
{
    if (world->rank == first)
        common.err = *err;
    comm_broadcast(world, &common.err, sizeof common.err, first);
    if (failures < world->size && common.err.status != VIT22_ERROR_CANCELLED)
        error_add_context(&common.err, "rank %d", first);
}

static void count_votes(const comm *world, const char *what, vote mine, const vit22_error *err)
{
    int first_failure = 0, failures = 0, dissenter = 0;
    comm_gather(world, &mine, votes, sizeof mine);
    for (int rank = world->size - 1; rank >= 0; rank--) {
        first_failure = votes[rank].failed ? rank : first_failure;
        failures += (int)votes[rank].failed;
        dissenter = votes[rank].subject != votes[0].subject ? rank : dissenter;
    }
    common.failed = failures > 0 || dissenter > 0;
    for (int rank = 0; common.failed && rank < world->size; rank++)
        common.for_good = common.for_good || votes[rank].concluded || failures == 0;
    if (failures > 0) {
        share_failure(world, first_failure, failures, err);
    } else if (dissenter > 0) {
        error_set(&common.err, VIT22_ERROR_CONFLICT,
                  "ranks 0 and %d differ on %s; every rank needs the same command, and must see the same files",
                  dissenter, what);
        comm_broadcast(world, &common.err, sizeof common.err, 0);
    }
}

static bool agree(const comm *world, const char *what, vote mine, vit22_error *err)
{
    if (!world)
        return !mine.failed;
    bool knew = common.failed;
    mine.subject = hash_bytes(mine.subject, what, strlen(what));
    if (!knew)
        count_votes(world, what, mine, err);
    if (common.failed && !(knew && mine.failed)) /* a caller may have added to the message since */
        *err = common.err;
    return !common.failed;
}

bool comm_agree(const comm *world, const char *what, bool ok, vit22_error *err)
{
    return agree(world, what, (vote){.failed = !ok}, err) && ok;
}

bool comm_agree_on(const comm *world, const char *what, uint64_t value, vit22_error *err)
{
    return agree(world, what, (vote){.subject = value}, err);
}

bool comm_recover(const comm *world)
{
    if (!world)
        return true;
    common.failed = common.for_good;
    return !common.failed;
}

bool comm_conclude(const comm *world, bool ok, vit22_error *err)
{
    ok = agree(world, "when the work ends", (vote){.failed = !ok, .concluded = true}, err) && ok;
    if (world)
        common.failed = common.for_good = false;
    return ok;
}

static bool all_are_leaving(const comm *world)
{
    for (int rank = 0; rank < world->size; rank++)
        if (!votes[rank].leaving)
            return false;
    return true;
}

void comm_leave(const comm *world)
{
    static const vit22_error early = {VIT22_ERROR_CONFLICT, "the job was left early; every rank must do the same work"};
    if (!world)
        return;
    do
        count_votes(world, "", (vote){.failed = true, .concluded = true, .leaving = true}, &early);
    while (!all_are_leaving(world));
    common.failed = common.for_good = false;
}
