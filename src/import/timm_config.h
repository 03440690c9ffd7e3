/* What timm's config.json does say: "model_args", "pretrained_cfg" and the classes. Errors are as in config.h. */
#ifndef VIT22_IMPORT_TIMM_CONFIG_H
#define VIT22_IMPORT_TIMM_CONFIG_H

#include "import/config.h"
#include "model/card.h"

/* Overrides what the architecture's name implies, and refuses an argument that we cannot honour. */
bool timm_config_switches(json_t *config, architecture *arch, vit22_error *err);
/* The side of the images that it is run on. */
bool timm_config_size(json_t *config, int64_t *size, vit22_error *err);
bool timm_config_recipe(json_t *config, int64_t size, int64_t channels, preprocess *recipe, vit22_error *err);
bool timm_config_classifies(json_t *config);
bool timm_config_classes(json_t *config, int64_t count, text_list *names, vit22_error *err);

#endif
