/* What the environment says about the hub, in the variables that its own client reads. */
#ifndef VIT22_IMPORT_HUB_SETTINGS_H
#define VIT22_IMPORT_HUB_SETTINGS_H

#include "base/error.h"

typedef struct {
    char *cache;    /* the folder of repositories */
    char *endpoint; /* with no slash at its end */
    char *token;    /* or NULL. It never goes into a message */
    bool offline;
    const char *ca_file, *ca_folder;     /* the environment's; NULL for the system's own */
    double answer_timeout, data_timeout; /* seconds of silence: when asking about a file, and when fetching it */
    int attempts;                        /* in a row that bring nothing new */
    double first_wait, longest_wait;     /* seconds between attempts; it doubles each time */
} hub_settings;

/* They must be freed after a failure too. */
bool hub_settings_read(hub_settings *settings, vit22_error *err);
void hub_settings_free(hub_settings *settings);

#endif
