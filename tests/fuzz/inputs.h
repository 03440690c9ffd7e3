/* For the targets that need a model or a run around their input. */
#ifndef VIT22_TESTS_FUZZ_INPUTS_H
#define VIT22_TESTS_FUZZ_INPUTS_H

#include "fuzz.h"

#define TINY_MODEL "width=4 depth=1 heads=2 mlp-width=4 patch=2 image-size=4 "

/* From "name=value name=value", on one thread and in little memory. The caller frees them. */
vit22_options *options_of(const char *settings);

/* Opens a model, and has it look at a picture if it is small. */
bool use_model(const char *path);

/* A safetensors file's metadata under `key`, as a seed. */
void seed_metadata(const char *path, const char *key);
/* Copies a safetensors file with the input as that metadata, and with a checksum that holds. */
void copy_with_metadata(const char *from, const char *key, fuzz_input input, const char *to);

#endif
