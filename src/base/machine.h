/* What this machine and this process have. */
#ifndef VIT22_BASE_MACHINE_H
#define VIT22_BASE_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

typedef enum {
    CPU_BASELINE,
    CPU_AVX2_FMA,
    CPU_AVX_VNNI,
    CPU_AVX512BW,
    CPU_AVX512_VNNI,
    CPU_NEON,
    CPU_NEON_DOT
} cpu_feature;

/* True only if the operating system supports it too. */
bool machine_has(cpu_feature feature);
void machine_cpu_name(char name[static 64]);
/* The most memory that this process has had resident. */
int64_t machine_peak_bytes(void);
/* Says how many ranks share this host, and how many the cores that this one may use. The next two are then its share.
 */
void machine_share(int on_host, int on_cores);
/* The threads that affinity and the container's quota allow. */
int machine_threads(void);
/* The bytes that this process could use: the least of the machine's memory, the container's limit and its own. */
int64_t machine_memory(void);
/* A monotonic clock. */
double machine_seconds(void);

/* Raises the process's limit on open files, if it must, to hold the shards of so many ranks. */
bool machine_allow_files(int64_t count, vit22_error *err);

#endif
