/* The only file that knows MPI. */
#include "comm/transport.h"

#include <mpi.h>

static int was_running;
static MPI_Comm world; /* a copy, so that the program's own messages never meet these */

static transport_group describe(MPI_Comm group)
{
    transport_group described = {MPI_Comm_c2f(group)};
    MPI_Comm_rank(group, &described.rank);
    MPI_Comm_size(group, &described.size);
    return described;
}

static transport_group start(void)
{
    int provided;
    MPI_Initialized(&was_running);
    if (!was_running)
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_dup(MPI_COMM_WORLD, &world);
    MPI_Comm_set_errhandler(world, MPI_ERRORS_ARE_FATAL);
    return describe(world);
}

static void finish(void)
{
    MPI_Comm_free(&world);
    if (!was_running)
        MPI_Finalize();
}

static transport_group split(group_handle group, int colour)
{
    MPI_Comm part;
    if (colour < 0)
        MPI_Comm_split_type(MPI_Comm_f2c(group), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &part);
    else
        MPI_Comm_split(MPI_Comm_f2c(group), colour, 0, &part);
    return describe(part);
}

static void release(group_handle group)
{
    MPI_Comm part = MPI_Comm_f2c(group);
    MPI_Comm_free(&part);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): each request is handed on, as an integer, to be tested. */
static request_handle gather(group_handle group, const void *mine, void *all, int bytes)
{
    MPI_Request request;
    MPI_Iallgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, MPI_Comm_f2c(group), &request);
    return MPI_Request_c2f(request);
}

static request_handle broadcast(group_handle group, void *bytes, int count, int from)
{
    MPI_Request request;
    MPI_Ibcast(bytes, count, MPI_BYTE, from, MPI_Comm_f2c(group), &request);
    return MPI_Request_c2f(request);
}

static request_handle send_floats(group_handle group, const float *values, int count, int to, int tag)
{
    MPI_Request request;
    MPI_Isend(values, count, MPI_FLOAT, to, tag, MPI_Comm_f2c(group), &request);
    return MPI_Request_c2f(request);
}

static request_handle receive_floats(group_handle group, float *values, int count, int from, int tag)
{
    MPI_Request request;
    MPI_Irecv(values, count, MPI_FLOAT, from, tag, MPI_Comm_f2c(group), &request);
    return MPI_Request_c2f(request);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static bool is_done(request_handle handle)
{
    int done;
    MPI_Request request = MPI_Request_f2c(handle);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    return done;
}

static void advance(void)
{
    int found;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, world, &found, MPI_STATUS_IGNORE);
}

__attribute__((visibility("default"))) const transport vit22_transport_1 = {
    start, finish, split, release, gather, broadcast, send_floats, receive_floats, is_done, advance};
