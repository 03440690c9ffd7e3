/* Failing together. A rank that fails simply returns, as it would alone, up to comm_conclude. The others learn of it at
 * their next agreement, and fail with its message. From then on, agreements fail at once and send nothing. So one rule
 * keeps a job from hanging: between an agreement and a transfer there is nothing that can fail.
 *
 * `world` is comm_world(), or NULL for work that this process does alone. */
#ifndef VIT22_COMM_AGREE_H
#define VIT22_COMM_AGREE_H

#include "comm/comm.h"

/* True if `ok` on every rank. Otherwise `err` is the first failed rank's, which it names unless all failed. Ranks that
 * arrive with another `what`, such as "the checkpoint", have taken different paths: that is VIT22_ERROR_CONFLICT. */
bool comm_agree(const comm *world, const char *what, bool ok, vit22_error *err);
/* The same for a value that must be equal on all. */
bool comm_agree_on(const comm *world, const char *what, uint64_t value, vit22_error *err);
/* After an agreement has failed, lets the ranks go on together, unless one of them has concluded. */
bool comm_recover(const comm *world);
/* The last agreement of a piece of work. Every rank reaches it, whatever happened. */
bool comm_conclude(const comm *world, bool ok, vit22_error *err);
/* For comm_finish. Until all have come here, it fails every agreement of those that have not. */
void comm_leave(const comm *world);

#endif
