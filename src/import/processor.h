/* transformers' image processors, as recipes. */
#ifndef VIT22_IMPORT_PROCESSOR_H
#define VIT22_IMPORT_PROCESSOR_H

#include "model/card.h"

typedef enum { PROCESSOR_VIT, PROCESSOR_DEIT, PROCESSOR_SIGLIP, PROCESSOR_CLIP } processor_kind;

/* Reads the folder's preprocessor_config.json, else its processor_config.json. What that leaves out is the default of
 * the class that it names, else of `usual`. The recipe's size need not be the architecture's. */
bool processor_read(const char *folder, processor_kind usual, const architecture *arch, const vit22_observer *observer,
                    preprocess *recipe, vit22_error *err);

#endif
