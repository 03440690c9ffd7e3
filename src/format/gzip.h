/* Unpacking a gzipped file from start to end. Every error names the file. */
#ifndef VIT22_FORMAT_GZIP_H
#define VIT22_FORMAT_GZIP_H

#include "base/file.h"

/* No file unpacks to more than this many times its size. */
enum { GZIP_RATIO_LIMIT = 1032 };

static inline bool gzip_starts(const uint8_t bytes[static 2])
{
    return bytes[0] == 0x1F && bytes[1] == 0x8B;
}

typedef struct gzip_reader gzip_reader;

/* The path and the file must outlive it. */
gzip_reader *gzip_open(const char *path, const file_reader *file, vit22_error *err);
void gzip_close(gzip_reader *reader);
/* `*got` is less than `size` only at the true end, when every checksum has held. */
bool gzip_read(gzip_reader *reader, uint8_t *bytes, int64_t size, int64_t *got, vit22_error *err);

#endif
