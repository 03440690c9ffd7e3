/* The label that a member of a shard holds. */
#ifndef VIT22_DATA_SHARD_LABEL_H
#define VIT22_DATA_SHARD_LABEL_H

#include "format/tar.h"

enum { LABEL_SIZE_LIMIT = 256, LABEL_JSON_LIMIT = 16 << 20 };

/* Text is a label if it is one short line, and JSON has one under "label", "cls" or "class". `*label` is left NULL if
 * there is none; free it with mem_free. A member that cannot be text or JSON is VIT22_ERROR_DAMAGED, and is named. */
bool shard_read_label(const file_reader *file, tar_member member, bool is_json, char **label, vit22_error *err);

#endif
