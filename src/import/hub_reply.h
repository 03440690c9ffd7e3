/* What the headers of the hub's answer say, gathered along its redirects. */
#ifndef VIT22_IMPORT_HUB_REPLY_H
#define VIT22_IMPORT_HUB_REPLY_H

#include "import/hub_cache.h"

enum { HUB_URL_SIZE = 8192 };

/* Texts are as the server sent them, and empty if it did not. Numbers are then -1. */
typedef struct {
    char commit[HUB_NAME_SIZE], etag[HUB_NAME_SIZE];
    int64_t size;

    struct {
        int64_t status;
        char location[HUB_URL_SIZE], error_code[HUB_NAME_SIZE];
        int64_t range_start, retry_after;
    } last; /* the latest answer alone */

    bool transient; /* it failed in a way that another attempt might not */
} hub_reply;

void hub_reply_start(hub_reply *reply);
/* Takes a status line or a header, which need not end with a zero byte. */
void hub_reply_read_line(hub_reply *reply, const char *line, size_t length);

static inline bool hub_reply_is_content(const hub_reply *reply)
{
    return reply->last.status == 200 || reply->last.status == 206;
}

static inline bool hub_reply_is_redirect(const hub_reply *reply)
{
    return reply->last.status / 100 == 3 && reply->last.location[0];
}

#endif
