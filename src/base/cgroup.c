#include "base/cgroup.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum { TEXT_SIZE = 4096 };

/* Gives the limit that is set on one group's folder, or INT64_MAX. */
typedef int64_t (*limit_reader)(const char *folder);

static FILE *open_in(const char *folder, const char *name)
{
    char path[TEXT_SIZE];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < TEXT_SIZE ? fopen(path, "re") : NULL;
}

static bool next_line(FILE *file, char line[static TEXT_SIZE])
{
    if (!fgets(line, TEXT_SIZE, file))
        return false;
    line[strcspn(line, "\n")] = '\0';
    return true;
}

/* Cuts a line into `count` fields, in place. The last takes the rest; false if there are too few. */
static bool split(char *line, const char *separator, char **fields, int count)
{
    for (int i = 0; i < count - 1; i++)
        fields[i] = strsep(&line, separator);
    fields[count - 1] = line;
    return line != NULL;
}

static bool list_has(const char *comma_list, const char *word)
{
    for (const char *item = comma_list; *item; item += *item == ',') {
        size_t length = strcspn(item, ",");
        if (length == strlen(word) && text_starts_with(item, word))
            return true;
        item += length;
    }
    return false;
}

/* The `index`th word of a one-line file. No limit is written "max" or -1, and gives 0, as a missing file does. */
static int64_t read_number(const char *folder, const char *name, int index)
{
    FILE *file = open_in(folder, name);
    if (!file)
        return 0;
    char line[TEXT_SIZE];
    char *rest = next_line(file, line) ? line : NULL;
    fclose(file);
    const char *word = NULL;
    for (int i = 0; i <= index; i++)
        word = strsep(&rest, " ");
    int64_t number;
    return word && text_to_int(word, &number) && number > 0 ? number : 0;
}

static int64_t read_cpus(const char *folder)
{
    int64_t quota = read_number(folder, "cpu.max", 0), period = read_number(folder, "cpu.max", 1);
    if (quota == 0) {
        quota = read_number(folder, "cpu.cfs_quota_us", 0);
        period = read_number(folder, "cpu.cfs_period_us", 0);
    }
    return quota > 0 && period > 0 ? ceil_div(quota, period) : INT64_MAX;
}

static int64_t read_memory(const char *folder)
{
    int64_t bytes = read_number(folder, "memory.max", 0);
    if (bytes == 0)
        bytes = read_number(folder, "memory.limit_in_bytes", 0);
    return bytes > 0 ? bytes : INT64_MAX;
}

typedef struct {
    char path[TEXT_SIZE];
    bool version_1;
} membership;

/* Lines are "ID:CONTROLLERS:PATH". Version 2 names no controllers, and has those that version 1 does not. */
static bool find_group(const char *root, const char *controller, membership *group)
{
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return false;
    *group = (membership){{0}};
    char line[TEXT_SIZE], *fields[3];
    while (!group->version_1 && next_line(file, line)) {
        if (!split(line, ":", fields, 3))
            continue;
        group->version_1 = list_has(fields[1], controller);
        if (group->version_1 || !*fields[1])
            snprintf(group->path, sizeof group->path, "%s", fields[2]);
    }
    fclose(file);
    return *group->path;
}

/* A mount shows the groups from `top` down, at `place`. */
typedef struct {
    const char *top, *place;
} group_mount;

/* Lines are "ID PARENT DEVICE TOP PLACE ... - TYPE SOURCE OPTIONS". */
static bool parse_mount(char *line, const char *controller, bool version_1, group_mount *mount)
{
    char *dash = strstr(line, " - ");
    char *head[6], *tail[3];
    if (!dash || !split(dash + 3, " ", tail, 3) || !split(line, " ", head, 6))
        return false;
    *mount = (group_mount){.top = strcmp(head[3], "/") == 0 ? "" : head[3], .place = head[4]};
    if (version_1)
        return strcmp(tail[0], "cgroup") == 0 && list_has(tail[2], controller);
    return strcmp(tail[0], "cgroup2") == 0;
}

static int64_t tightest_in_mount(const char *root, group_mount mount, const char *group, limit_reader read_limit)
{
    if (!text_starts_with(group, mount.top))
        return INT64_MAX;
    const char *below = group + strlen(mount.top);
    char folder[TEXT_SIZE];
    if ((*below && *below != '/') || snprintf(folder, sizeof folder, "%s%s%s", root, mount.place, below) >= TEXT_SIZE)
        return INT64_MAX;
    char *inside = folder + strlen(root) + strlen(mount.place);
    int64_t limit = read_limit(folder);
    for (char *slash = strrchr(inside, '/'); slash; slash = strrchr(inside, '/')) {
        *slash = '\0';
        limit = size_min(limit, read_limit(folder));
    }
    return limit;
}

static int64_t tightest_limit(const char *root, const char *controller, limit_reader read_limit)
{
    membership group;
    FILE *mounts = find_group(root, controller, &group) ? open_in(root, "proc/self/mountinfo") : NULL;
    if (!mounts)
        return INT64_MAX;
    int64_t limit = INT64_MAX;
    char line[TEXT_SIZE];
    group_mount mount;
    while (next_line(mounts, line))
        if (parse_mount(line, controller, group.version_1, &mount))
            limit = size_min(limit, tightest_in_mount(root, mount, group.path, read_limit));
    fclose(mounts);
    return limit;
}

int64_t cgroup_cpus(const char *root)
{
    return tightest_limit(root, "cpu", read_cpus);
}

int64_t cgroup_memory(const char *root)
{
    return tightest_limit(root, "memory", read_memory);
}
