/* What timm's architecture names imply, and its checkpoints do not say. */
#ifndef VIT22_IMPORT_TIMM_MODELS_H
#define VIT22_IMPORT_TIMM_MODELS_H

#include "model/arch.h"

/* Sets width, depth, heads, registers, pool, gelu, norm_epsilon, swiglu, and last_norm if there is
 * none. It is false for an unknown name. */
bool timm_look_up(const char *name, architecture *arch);

#endif
