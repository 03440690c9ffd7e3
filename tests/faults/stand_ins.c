#include "stand_ins.h"

#include <dlfcn.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fault.h"

static bool parsing;
static unsigned made, stride;

static void *allocate(size_t size)
{
    return !parsing && ++made % stride == 0 && fault_strikes(FAULT_ALLOCATION) ? NULL : malloc(size);
}

void count_json_allocations(void)
{
    made = 0;
    stride = getenv("VIT22_EVERY_FAULT") ? 1 : 23;
    json_set_alloc_funcs(allocate, free);
}

/* Jansson's parser does not survive every failure, so json_parse asks for all of its memory first. That can fail. */
json_t *json_loadb(const char *buffer, size_t buflen, size_t flags, json_error_t *error)
{
    json_t *(*real)(const char *, size_t, size_t, json_error_t *);
    void *found = dlsym(RTLD_NEXT, "json_loadb");
    memcpy(&real, &found, sizeof real);
    parsing = true;
    json_t *value = real(buffer, buflen, flags, error);
    parsing = false;
    return value;
}

/* Thousands of saves need not wait for the disk. The library fails a sync before it comes here. */
int fsync(int fd)
{
    (void)fd;
    return 0;
}
