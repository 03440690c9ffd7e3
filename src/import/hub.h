/* Models on the Hugging Face hub, kept in the cache that its own client uses. */
#ifndef VIT22_IMPORT_HUB_H
#define VIT22_IMPORT_HUB_H

#include "import/hub_settings.h"

/* Whether it starts with "hf:". */
bool hub_is_name(const char *name);

/* Turns "hf:OWNER/NAME[@REVISION]" into a local folder, and downloads what the cache lacks. The folder has config.json;
 * preprocessor_config.json or else processor_config.json, if the repository has either; and model.safetensors, or else
 * model.safetensors.index.json with its shards. They are symbolic links. The caller frees the path with mem_free.
 * `observer` may be NULL. */
char *hub_snapshot(const char *name, const vit22_observer *observer, vit22_error *err);
/* The same, with these settings in place of the environment's. */
char *hub_snapshot_with(const char *name, const hub_settings *settings, const vit22_observer *observer,
                        vit22_error *err);

#endif
