/* A text file of any length, a line at a time, which may still be growing. It is meant for ASCII, such as JSON of
 * numbers: it takes every encoding and line end that text_file_read does, but wider UTF-16 characters become '?'. */
#ifndef VIT22_FORMAT_TEXT_LINES_H
#define VIT22_FORMAT_TEXT_LINES_H

#include "format/text_file.h"

enum { LINE_SIZE_LIMIT = 16 << 20 };

/* How far a file has been read. Starts as {0}. */
typedef struct {
    int64_t offset;    /* in bytes */
    int64_t line_ends; /* before that offset */
    bool after_return; /* the last character was a CR, which an LF may complete */
    text_encoding encoding;
} line_cursor;

typedef struct {
    const char *text; /* not blank, and without its line end */
    size_t length;
    int64_t number; /* from 1 */
    bool ended;     /* false for a last line with no line end, which may be only part of one */
} text_line;

typedef enum { LINE_TAKEN, LINE_LEFT, LINE_FAILED } line_outcome;
typedef line_outcome line_taker(void *context, text_line line, vit22_error *err);

/* Offers each line from the cursor on, and moves the cursor past those that are taken. It stops at the first that is
 * not. Errors name the path, and the line if there is one. */
bool text_lines_read(const char *path, line_cursor *cursor, line_taker *take, void *context, vit22_error *err);

#endif
