/* Text as users really save it. */
#ifndef VIT22_FORMAT_TEXT_FILE_H
#define VIT22_FORMAT_TEXT_FILE_H

#include "base/file.h"

typedef enum { TEXT_UTF8, TEXT_UTF16_LITTLE, TEXT_UTF16_BIG } text_encoding;

/* From a text's first bytes. */
text_encoding text_encoding_of(const uint8_t *bytes, size_t size);
uint32_t text_utf16_unit(const uint8_t *bytes, text_encoding from);

/* Gives UTF-8 with no byte-order mark and with every line end as '\n', from UTF-8 or from UTF-16 in either byte order.
 * Text in another encoding keeps its bytes. A file of more than `limit` bytes, or with a zero character in it, is
 * VIT22_ERROR_DAMAGED. */
bool text_file_read(const char *path, int64_t limit, file_content *content, vit22_error *err);
/* The same for bytes that have been read, which it frees if it fails. `path` is for messages. */
bool text_decode(const char *path, file_content *content, vit22_error *err);

#endif
