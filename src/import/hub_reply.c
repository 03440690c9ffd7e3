#include "import/hub_reply.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

static void start_answer(hub_reply *reply, int64_t status)
{
    memset(&reply->last, 0, sizeof reply->last);
    reply->last.status = status;
    reply->last.range_start = reply->last.retry_after = -1;
}

void hub_reply_start(hub_reply *reply)
{
    *reply = (hub_reply){.size = -1};
    start_answer(reply, -1);
}

static int64_t leading_number(const char *text)
{
    return *text >= '0' && *text <= '9' ? strtoll(text, NULL, 10) : -1;
}

/* A value that does not fit is left out, since a part of it would mean something else. */
static void keep(char *space, size_t size, const char *value)
{
    if (strlen(value) < size)
        memcpy(space, value, strlen(value) + 1);
}

/* From W/"etag" or "etag". */
static const char *unquote(char *value)
{
    value += text_starts_with(value, "W/") ? 2 : 0;
    value += *value == '"';
    value[strcspn(value, "\"")] = '\0';
    return value;
}

static bool is(const char *name, const char *wanted)
{
    return strcasecmp(name, wanted) == 0;
}

/* ETag and Content-Length are the file's only in an answer that is the whole file, and the linked ones outrank them. */
static void read_header(hub_reply *reply, const char *name, char *value)
{
    bool whole_file = reply->last.status == 200;
    if (is(name, "X-Linked-Etag") || (whole_file && !reply->etag[0] && is(name, "ETag")))
        keep(reply->etag, sizeof reply->etag, unquote(value));
    else if (is(name, "X-Linked-Size") || (whole_file && reply->size < 0 && is(name, "Content-Length")))
        reply->size = leading_number(value);
    else if (is(name, "X-Repo-Commit"))
        keep(reply->commit, sizeof reply->commit, value);
    else if (is(name, "Location"))
        keep(reply->last.location, sizeof reply->last.location, value);
    else if (is(name, "X-Error-Code"))
        keep(reply->last.error_code, sizeof reply->last.error_code, value);
    else if (is(name, "Retry-After"))
        reply->last.retry_after = leading_number(value);
    else if (is(name, "Content-Range") && text_starts_with(value, "bytes "))
        reply->last.range_start = leading_number(value + strlen("bytes "));
}

void hub_reply_read_line(hub_reply *reply, const char *line, size_t length)
{
    char text[HUB_URL_SIZE];
    while (length > 0 && strchr(" \t\r\n", line[length - 1]))
        length--;
    if (length >= sizeof text)
        return;
    memcpy(text, line, length);
    text[length] = '\0';
    char *colon = strchr(text, ':'), *space = strchr(text, ' ');
    if (text_starts_with(text, "HTTP/") && space) {
        start_answer(reply, leading_number(space + 1));
    } else if (colon) {
        *colon++ = '\0';
        read_header(reply, text, colon + strspn(colon, " \t"));
    }
}
