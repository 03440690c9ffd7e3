/* Hashing samples, for the data layer's own use. Both give what sample_content does. */
#ifndef VIT22_DATA_SAMPLE_H
#define VIT22_DATA_SAMPLE_H

#include "data/dataset.h"

uint64_t sample_hash_bytes(const uint8_t *bytes, size_t size);
/* A piece at a time, since a video may be of any size. */
bool sample_hash_file(const data_sample *sample, uint64_t *hash, vit22_error *err);

#endif
