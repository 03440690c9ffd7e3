/* What transformers calls each tensor, family by family. */
#ifndef VIT22_IMPORT_TRANSFORMERS_NAMES_H
#define VIT22_IMPORT_TRANSFORMERS_NAMES_H

#include "import/mapping.h"

typedef enum { FAMILY_VIT, FAMILY_DINOV2, FAMILY_DINOV2_REGISTERS, FAMILY_SIGLIP, FAMILY_CLIP } model_family;

mapping transformers_names(model_family family, const shards *tensors, bool classifies);

#endif
