#include "comm/comm.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/machine.h"
#include "base/memory.h"
#include "comm/agree.h"
#include "comm/launch.h"

/* MPI counts in 32 bits, and some of its transports count bytes so. */
enum { MESSAGE_BYTES = 1 << 30, MESSAGE_FLOATS = MESSAGE_BYTES / sizeof(float) };

static const transport *mpi;
static comm world;
static int64_t transfers_under_way;

/* Each rank's part of a small collective. A table of them needs no allocation, which could fail on one rank alone. */
static double from_each[COMM_MOST_RANKS];

/* Ranks may share a core, so waiting gives way; and a long wait, as for a rank that is saving, sleeps. */
static void wait_for(request_handle request, bool may_sleep)
{
    double sleep_after = machine_seconds() + 0.02;
    while (!mpi->is_done(request)) {
        if (may_sleep && machine_seconds() > sleep_after)
            nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
        else
            sched_yield();
    }
}

bool comm_start(vit22_error *err)
{
    if (mpi || !launch_has_several_ranks())
        return true;
    if (!(mpi = launch_load_transport(err)))
        return false;
    world = mpi->start();
    if (world.size > COMM_MOST_RANKS)
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "a job may have at most %d ranks", COMM_MOST_RANKS);
    if (world.size == 1 && !getenv("VIT22_MPI"))
        return FAIL(err, VIT22_ERROR_UNSUPPORTED,
                    "the launcher started several ranks, but MPI joined none of them; use the mpirun of the MPI that "
                    "vit22 was built with, or srun --mpi=pmix; or set VIT22_MPI=off to run each by itself");
    comm host = comm_split(&world, -1);
    launch_share_host(&host);
    comm_release(&host);
    return true;
}

void comm_finish(void)
{
    comm_leave(comm_world());
    if (mpi)
        mpi->finish();
    mpi = NULL;
}

const comm *comm_world(void)
{
    return mpi && world.size > 1 && world.size <= COMM_MOST_RANKS ? &world : NULL;
}

comm comm_split(const comm *group, int colour)
{
    return mpi->split(group->handle, colour);
}

void comm_release(comm *group)
{
    if (group->size > 0)
        mpi->release(group->handle);
    *group = (comm){0};
}

void comm_gather(const comm *group, const void *mine, void *all, size_t bytes)
{
    if (comm_size(group) == 1)
        memcpy(all, mine, bytes);
    else
        wait_for(mpi->gather(group->handle, mine, all, (int)bytes), true);
}

void comm_broadcast(const comm *group, void *bytes, size_t count, int from)
{
    for (size_t at = 0; comm_size(group) > 1 && at < count; at += MESSAGE_BYTES) {
        int piece = (int)size_min(MESSAGE_BYTES, (int64_t)(count - at));
        wait_for(mpi->broadcast(group->handle, (char *)bytes + at, piece, from), true);
    }
}

double comm_sum(const comm *group, double value)
{
    if (!group)
        return value;
    double sum = 0;
    comm_gather(group, &value, from_each, sizeof value);
    for (int rank = 0; rank < group->size; rank++)
        sum += from_each[rank];
    return sum;
}

double comm_max(const comm *group, double value)
{
    if (!group)
        return value;
    comm_gather(group, &value, from_each, sizeof value);
    for (int rank = 0; rank < group->size; rank++)
        value = fmax(value, from_each[rank]);
    return value;
}

/* ---- Transfers ---- */

bool transfer_open(transfer *t, const comm *group, int tag, int64_t messages, int64_t floats, vit22_error *err)
{
    *t = (transfer){group, tag, mem_alloc((size_t)(messages + floats / MESSAGE_FLOATS), sizeof *t->requests, err)};
    return t->requests != NULL;
}

void transfer_close(transfer *t)
{
    mem_free(t->requests);
    *t = (transfer){0};
}

static void post(transfer *t, request_handle request)
{
    t->requests[t->count++] = request;
    transfers_under_way++;
}

void transfer_send(transfer *t, const float *values, int64_t count, int to)
{
    for (int64_t at = 0; at < count; at += MESSAGE_FLOATS)
        post(t, mpi->send(t->group->handle, values + at, (int)size_min(MESSAGE_FLOATS, count - at), to, t->tag));
}

void transfer_receive(transfer *t, float *values, int64_t count, int from)
{
    for (int64_t at = 0; at < count; at += MESSAGE_FLOATS)
        post(t, mpi->receive(t->group->handle, values + at, (int)size_min(MESSAGE_FLOATS, count - at), from, t->tag));
}

void transfer_wait(transfer *t)
{
    for (int64_t i = 0; i < t->count; i++)
        wait_for(t->requests[i], false);
    transfers_under_way -= t->count;
    t->count = 0;
}

void comm_poll(void)
{
    if (transfers_under_way > 0)
        mpi->advance();
}
