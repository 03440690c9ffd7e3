/* The limits that Linux's control groups, version 1 or 2, put on this process: how containers share a host. */
#ifndef VIT22_BASE_CGROUP_H
#define VIT22_BASE_CGROUP_H

#include <stdint.h>

/* Each is the tightest limit on the process's group and the groups above it, or INT64_MAX when there is none.
 * `root` goes before every path that is read: it is "" outside tests. */
int64_t cgroup_cpus(const char *root); /* the quota, rounded up */
int64_t cgroup_memory(const char *root);

#endif
