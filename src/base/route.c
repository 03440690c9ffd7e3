/* Relative paths between folders. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/path.h"

/* Absolute, without links, and with a slash at its end. */
static bool resolve(const char *folder, char resolved[static PATH_MAX + 1], vit22_error *err)
{
    if (!realpath(*folder ? folder : ".", resolved))
        return FAIL_ERRNO(err, "cannot find %s", folder);
    size_t length = strlen(resolved);
    if (length > 1)
        memcpy(resolved + length, "/", sizeof "/");
    return true;
}

char *folder_route(const char *from, const char *to, vit22_error *err)
{
    char start[PATH_MAX + 1], end[PATH_MAX + 1];
    if (!resolve(from, start, err) || !resolve(to, end, err))
        return NULL;
    size_t shared = 0;
    for (size_t i = 0; start[i] && start[i] == end[i]; i++)
        shared = start[i] == '/' ? i + 1 : shared;
    if (shared == 1 && start[1])
        return text_copy(end, err);
    text_buffer way = {0};
    for (const char *rest = start + shared; *rest; rest++)
        if (*rest == '/')
            buffer_format(&way, "../");
    buffer_format(&way, "%s", end + shared);
    char *route = buffer_check(&way, err) ? text_copy(way.text ? way.text : "", err) : NULL;
    buffer_free(&way);
    return route;
}
