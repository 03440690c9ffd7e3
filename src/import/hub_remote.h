/* Asking the hub about a repository's files, with patience. */
#ifndef VIT22_IMPORT_HUB_REMOTE_H
#define VIT22_IMPORT_HUB_REMOTE_H

#include "import/hub_http.h"

/* It borrows every member. */
typedef struct {
    const hub_settings *settings;
    const vit22_observer *observer;
    hub_http *http;
    hub_repo *repo;
    int attempts;
} hub_remote;

typedef struct {
    const char *name;
    bool exists;
    char etag[HUB_NAME_SIZE]; /* a plain name */
    int64_t size;             /* -1 if the server does not say */
} hub_file;

/* The first answer settles the repository's commit, and all later requests are for that one. */
bool hub_remote_find(const hub_remote *remote, const char *name, hub_file *file, vit22_error *err);

/* One attempt, which fills in the request's `url`. An answer that is not the file is a failure that says why. */
bool hub_remote_send(const hub_remote *remote, const char *name, hub_request request, hub_reply *reply,
                     vit22_error *err);
/* After the failure in `err`, which was so many in a row: waits and returns true if another attempt is due. */
bool hub_remote_retry(const hub_remote *remote, const char *name, const hub_reply *reply, int failures,
                      vit22_error *err);
/* A sleep that can be cancelled. */
bool hub_remote_wait(const hub_remote *remote, double seconds, vit22_error *err);

#endif
