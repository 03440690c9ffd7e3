/* Which of a repository's files make a model. */
#ifndef VIT22_IMPORT_HUB_FILES_H
#define VIT22_IMPORT_HUB_FILES_H

#include "import/hub_cache.h"

#define HUB_CONFIG "config.json"
#define HUB_WEIGHTS "model.safetensors"

/* Brings a file into the snapshot if it can be had, and says whether it is there. */
typedef bool (*hub_provider)(void *user, const char *file, bool *found, vit22_error *err);

/* Asks for each file that is needed, with the weights last, so that a snapshot with weights is whole. If one that is
 * needed is not found, it stops with that name in `missing`, which is otherwise empty. */
bool hub_files_gather(const hub_repo *repo, hub_provider provide, void *user, char missing[static HUB_NAME_SIZE],
                      vit22_error *err);

#endif
