/* Filling a snapshot from the network. In a build without libcurl, hub_fetch_absent.c stands in for all of that. */
#ifndef VIT22_IMPORT_HUB_FETCH_H
#define VIT22_IMPORT_HUB_FETCH_H

#include "import/hub_cache.h"
#include "import/hub_settings.h"

/* Sets the repository's commit, if it has none, to what the revision now stands for, and downloads what the cache lacks
 * of it. With `has_fallback`, a hub that fails the first request is not asked again. */
bool hub_fetch(hub_repo *repo, const hub_settings *settings, bool has_fallback, const vit22_observer *observer,
               vit22_error *err);

#endif
