/* Where the members of a tar file lie, through libarchive, which is loaded on first use. */
#ifndef VIT22_FORMAT_TAR_H
#define VIT22_FORMAT_TAR_H

#include "base/file.h"

enum { TAR_BLOCK = 512, TAR_GAP_LIMIT = 16 << 20 }; /* the second bounds the headers and padding between two members */

/* Each looks at a file's first TAR_BLOCK bytes, or all of a shorter one. */
bool tar_starts(const uint8_t *bytes, size_t size);
/* The command that undoes its compression, such as "gunzip". NULL if it is not compressed. */
const char *tar_decompressor(const uint8_t *bytes, size_t size);

typedef struct {
    const char *name;
    const char *same_as; /* for a hard link, which has no bytes of its own: the name of an earlier member. Or NULL */
    int64_t offset, size;
} tar_member;

typedef bool member_taker(void *context, tar_member member, vit22_error *err);

/* Offers each regular file in order, reading only headers, and stops when `take` fails. A file that is cut off, broken
 * or compressed is VIT22_ERROR_DAMAGED. Errors do not name it. */
bool tar_list(const file_reader *file, member_taker *take, void *context, vit22_error *err);

#endif
