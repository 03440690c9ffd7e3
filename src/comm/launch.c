#include "comm/launch.h"

#include <dlfcn.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#include "base/machine.h"
#include "base/path.h"

#define MODULE_NAME "libvit22-mpi.so"

bool launch_has_several_ranks(void)
{
    /* Open MPI's; MPICH's and Intel MPI's; and srun's, which a batch script itself does not have. */
    static const char *const counts[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    const char *choice = getenv("VIT22_MPI");
    if (choice && (strcmp(choice, "on") == 0 || strcmp(choice, "off") == 0))
        return strcmp(choice, "on") == 0;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        const char *text = getenv(counts[i]);
        int64_t count;
        if (text && text_to_int(text, &count))
            return count > 1;
    }
    return false;
}

/* ---- The module ---- */

static void find_program(char path[static PATH_MAX])
{
#ifdef __APPLE__
    uint32_t size = PATH_MAX;
    if (_NSGetExecutablePath(path, &size) != 0)
        path[0] = '\0';
#else
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
#endif
}

typedef struct {
    void *module;
    char failure[512]; /* why the first module that was there did not load */
} search;

/* Open MPI's own plug-ins need its symbols to be global. */
static void *open_module(const char *path)
{
    return dlopen(path, RTLD_NOW | RTLD_GLOBAL);
}

static void look_near(search *s, const char *file, const char *way)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s" MODULE_NAME, (int)(path_name(file) - file), file, way);
    if (s->module || !strchr(file, '/') || access(path, F_OK) != 0)
        return;
    s->module = open_module(path);
    const char *reason = s->module ? NULL : dlerror();
    if (reason && !s->failure[0])
        snprintf(s->failure, sizeof s->failure, "%s", reason);
}

/* Beside the program, in the library folder of its prefix, beside the shared library, or where the system looks. */
const transport *launch_load_transport(vit22_error *err)
{
    static const char within_library = 0;
    char program[PATH_MAX];
    Dl_info library;
    search s = {0};
    find_program(program);
    look_near(&s, program, "");
    look_near(&s, program, WAY_TO_LIBRARIES);
    if (dladdr(&within_library, &library))
        look_near(&s, library.dli_fname, "");
    void *module = s.module ? s.module : open_module(MODULE_NAME);
    const transport *mpi = module ? dlsym(module, TRANSPORT_SYMBOL) : NULL;
    if (!module && s.failure[0])
        error_set(err, VIT22_ERROR_UNSUPPORTED,
                  "several ranks need " MODULE_NAME ", which did not load (%s); install the MPI that it was built "
                  "with (on Debian, openmpi-bin), or set VIT22_MPI=off to run each rank alone",
                  s.failure);
    else if (!mpi)
        error_set(err, VIT22_ERROR_UNSUPPORTED,
                  "several ranks need " MODULE_NAME " and MPI's libraries; install those (on Debian, libopenmpi-dev) "
                  "and build again, or set VIT22_MPI=off to run each rank alone");
    return mpi;
}

/* ---- Sharing a host ---- */

#ifdef __linux__
/* A launcher may have bound ranks to cores of their own, to a socket that several share, or to nothing. */
static int ranks_on_my_cores(const comm *host)
{
    cpu_set_t mine, theirs;
    CPU_ZERO(&mine);
    sched_getaffinity(0, sizeof mine, &mine);
    int count = 0;
    for (int rank = 0; rank < host->size; rank++) {
        theirs = mine;
        comm_broadcast(host, &theirs, sizeof theirs, rank);
        CPU_AND(&theirs, &theirs, &mine);
        count += CPU_COUNT(&theirs) > 0;
    }
    return count > 0 ? count : host->size;
}
#else
static int ranks_on_my_cores(const comm *host)
{
    return host->size;
}
#endif

void launch_share_host(const comm *host)
{
    machine_share(host->size, ranks_on_my_cores(host));
}
