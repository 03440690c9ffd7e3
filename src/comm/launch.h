/* How this process was started, and what that means for it. */
#ifndef VIT22_COMM_LAUNCH_H
#define VIT22_COMM_LAUNCH_H

#include "comm/comm.h"

/* By the launcher's variables. VIT22_MPI=off or on overrules them. */
bool launch_has_several_ranks(void);
/* The module stays until the process ends. */
const transport *launch_load_transport(vit22_error *err);
/* Lowers this rank's default threads and memory to its share of what the host's ranks may use. */
void launch_share_host(const comm *host);

#endif
