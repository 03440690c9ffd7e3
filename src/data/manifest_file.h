/* Finding the file that a manifest's row names. */
#ifndef VIT22_DATA_MANIFEST_FILE_H
#define VIT22_DATA_MANIFEST_FILE_H

#include "format/delimited.h"

/* Its path, to be freed with mem_free, and a sample's identity, which is the same however the cell spells the path. A
 * missing file is VIT22_ERROR_IO. */
char *manifest_find_file(const char *manifest, delimited_cell cell, uint64_t *identity, vit22_error *err);
/* Where a file that is missing was looked for first. */
char *manifest_expected_file(const char *manifest, delimited_cell cell, vit22_error *err);

#endif
