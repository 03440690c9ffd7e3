/* One attempt at a request to the hub, through its redirects. The token goes to the endpoint's own origin alone. */
#ifndef VIT22_IMPORT_HUB_HTTP_H
#define VIT22_IMPORT_HUB_HTTP_H

#include "import/hub_reply.h"
#include "import/hub_settings.h"

typedef struct hub_http hub_http;

/* It borrows both arguments, and makes no connection yet. */
hub_http *hub_http_open(const hub_settings *settings, const vit22_observer *observer, vit22_error *err);
void hub_http_close(hub_http *http);
/* The endpoint's scheme, host and port, for messages: its whole address may hold a password. */
const char *hub_http_origin(const hub_http *http);

typedef struct {
    const char *url;
    int64_t from; /* the first byte that is wanted */
    /* Gets the file's content, a piece at a time. With NULL, the request is only for the headers. */
    bool (*receive)(void *user, const hub_reply *reply, const char *bytes, size_t size, vit22_error *err);
    void *user;
} hub_request;

/* Succeeds if an answer came whole, whatever its status. */
bool hub_http_send(hub_http *http, const hub_request *request, hub_reply *reply, vit22_error *err);

#endif
