/* The ranks of a job, and moving values between them. A NULL group is a process on its own, with which each function
 * does what it would for one rank. Only the thread that called comm_start may use a group. */
#ifndef VIT22_COMM_COMM_H
#define VIT22_COMM_COMM_H

#include "base/error.h"
#include "comm/transport.h"

enum { COMM_MOST_RANKS = 16384 };

typedef transport_group comm;

/* Joins the job if a launcher such as mpirun or srun started several ranks, and shares out the host's cores and memory.
 */
bool comm_start(vit22_error *err);
void comm_finish(void);
/* NULL unless a job of several ranks was joined. */
const comm *comm_world(void);

static inline int comm_rank(const comm *group)
{
    return group ? group->rank : 0;
}

static inline int comm_size(const comm *group)
{
    return group ? group->size : 1;
}

/* ---- Every rank of the group must call these, in the same order. agree.h keeps that so when one fails. ---- */

comm comm_split(const comm *group, int colour);
void comm_release(comm *group);

/* Fills all [ranks, bytes], for at most INT_MAX bytes from each. */
void comm_gather(const comm *group, const void *mine, void *all, size_t bytes);
void comm_broadcast(const comm *group, void *bytes, size_t count, int from);
/* Of one value from each rank. The sum is in the order of the ranks, so all get the same bits. */
double comm_sum(const comm *group, double value);
double comm_max(const comm *group, double value);

/* ---- Transfers that run beside other work ---- */

/* A set of sends and receives. Between two ranks, those of one tag pair off in the order that they were posted. */
typedef struct {
    const comm *group;
    int tag;
    request_handle *requests;
    int64_t count;
} transfer;

/* Room for so many sends and receives at once, of `floats` in all. Close it even if this fails. */
bool transfer_open(transfer *t, const comm *group, int tag, int64_t messages, int64_t floats, vit22_error *err);
void transfer_close(transfer *t);
/* The values must be left alone until transfer_wait returns. */
void transfer_send(transfer *t, const float *values, int64_t count, int to);
void transfer_receive(transfer *t, float *values, int64_t count, int from);
void transfer_wait(transfer *t);
/* MPI moves data only while it is being called, so long work calls this now and then. */
void comm_poll(void);

#endif
