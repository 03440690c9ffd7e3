#include "base/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>
#if defined(__APPLE__)
#include <sys/sysctl.h>
#endif
#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#include "base/cgroup.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/text.h"

enum { NAME_SIZE = 64 };

bool machine_has(cpu_feature feature)
{
#if defined(__x86_64__)
    /* The compiler's test includes whether the operating system saves the wide registers. */
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
    unsigned eax, unused;
    if (feature == CPU_AVX2_FMA)
        return avx2;
    if (feature == CPU_AVX_VNNI) /* which not every compiler's test knows */
        return avx2 && __get_cpuid_count(7, 1, &eax, &unused, &unused, &unused) && (eax >> 4 & 1);
    if (feature == CPU_AVX512BW)
        return avx512;
    if (feature == CPU_AVX512_VNNI)
        return avx512 && __builtin_cpu_supports("avx512vnni");
#elif defined(__aarch64__)
    if (feature == CPU_NEON)
        return true;
#if defined(__linux__)
    if (feature == CPU_NEON_DOT)
        return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#elif defined(__ARM_FEATURE_DOTPROD) /* as on every Mac */
    if (feature == CPU_NEON_DOT)
        return true;
#endif
#endif
    return feature == CPU_BASELINE;
}

/* Leaves `brand` empty where the processor has no name to give. */
static void read_brand(char brand[static NAME_SIZE])
{
    memset(brand, 0, NAME_SIZE);
#if defined(__APPLE__)
    size_t size = NAME_SIZE - 1;
    sysctlbyname("machdep.cpu.brand_string", brand, &size, NULL, 0);
#elif defined(__x86_64__)
    const unsigned first_brand_leaf = 0x80000002;
    unsigned words[3][4] = {{0}};
    for (unsigned i = 0; i < 3; i++)
        __get_cpuid(first_brand_leaf + i, &words[i][0], &words[i][1], &words[i][2], &words[i][3]);
    memcpy(brand, words, sizeof words);
#endif
}

void machine_cpu_name(char name[static 64])
{
    char brand[NAME_SIZE];
    read_brand(brand);
    struct utsname system;
    const char *text = brand + strspn(brand, " ");
    if (!*text)
        text = uname(&system) == 0 ? system.machine : "unknown";
    size_t length = strnlen(text, NAME_SIZE - 1);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    memcpy(name, text, length);
    name[length] = '\0';
}

static int ranks_on_host = 1, ranks_on_cores = 1;

void machine_share(int on_host, int on_cores)
{
    ranks_on_host = on_host;
    ranks_on_cores = on_cores;
}

int machine_threads(void)
{
    return (int)size_max(1, size_min(parallel_processors() / ranks_on_cores, cgroup_cpus("") / ranks_on_host));
}

static int64_t physical_memory(void)
{
#ifdef __APPLE__
    int64_t bytes;
    size_t size = sizeof bytes;
    return sysctlbyname("hw.memsize", &bytes, &size, NULL, 0) == 0 ? bytes : INT64_MAX;
#else
    long pages = sysconf(_SC_PHYS_PAGES);
    return pages > 0 ? size_mul(pages, sysconf(_SC_PAGESIZE)) : INT64_MAX;
#endif
}

static int64_t process_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur < INT64_MAX ? (int64_t)limit.rlim_cur : INT64_MAX;
}

int64_t machine_memory(void)
{
    int64_t own_limit = size_min(process_limit(RLIMIT_AS), process_limit(RLIMIT_DATA));
    return size_min(size_min(physical_memory(), cgroup_memory("")) / ranks_on_host, own_limit);
}

bool machine_allow_files(int64_t count, vit22_error *err)
{
    enum { OTHER_FILES = 100, ALWAYS_ALLOWED = 2 };
    struct rlimit limit;
    rlim_t wanted = (rlim_t)count + OTHER_FILES;
    if (count <= ALWAYS_ALLOWED || getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= wanted)
        return true;
    limit.rlim_cur = wanted;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0 ||
           FAIL(err, VIT22_ERROR_IO, "the shards of %lld ranks need %lld open files; raise ulimit -n", (long long)count,
                (long long)wanted);
}

/* On Linux, getrusage would also count what the parent held when it started this program. */
int64_t machine_peak_bytes(void)
{
    char line[256];
    int64_t bytes = 0;
    FILE *status = fopen("/proc/self/status", "re");
    while (status && fgets(line, sizeof line, status))
        if (text_starts_with(line, "VmHWM:"))
            bytes = 1024 * strtoll(line + strlen("VmHWM:"), NULL, 10);
    if (status)
        fclose(status);
    struct rusage used = {0};
    return bytes > 0 || getrusage(RUSAGE_SELF, &used) != 0 ? bytes : used.ru_maxrss; /* in bytes, on macOS */
}

double machine_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
