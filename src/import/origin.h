/* The projects whose checkpoints can be read. Each turns a folder into a card and a mapping of names. */
#ifndef VIT22_IMPORT_ORIGIN_H
#define VIT22_IMPORT_ORIGIN_H

#include "import/config.h"
#include "import/import.h"
#include "import/mapping.h"

typedef struct {
    const char *folder, *config_path;
    json_t *config;
    const shards *tensors;
    import_wishes wishes;
    const vit22_observer *observer;
} checkpoint_folder;

/* These two need no tensors. They refuse a config that names what we cannot run. */
bool transformers_check(json_t *config, vit22_error *err);
bool timm_check(json_t *config, vit22_error *err);

/* Each fills in a zeroed card, which the caller frees even after a failure. The architecture has the image size of the
 * stored positions, and the preprocessing has the size that the origin runs at. */
bool transformers_read(const checkpoint_folder *from, model_card *card, mapping *names, vit22_error *err);
bool timm_read(const checkpoint_folder *from, model_card *card, mapping *names, vit22_error *err);

#endif
