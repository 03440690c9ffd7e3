/* Writing users' text, which may hold any bytes, so that it stays text. */
#ifndef VIT22_CLI_ESCAPE_H
#define VIT22_CLI_ESCAPE_H

#include <stdio.h>

/* A control character, or a byte that is not UTF-8, becomes '?'. */
void write_printable(FILE *stream, const char *text);
/* In quotes. Control characters are escaped, and a byte that is not UTF-8 becomes U+FFFD. */
void write_json_string(FILE *stream, const char *text);
/* As one word for a shell, in quotes if it needs them. Bytes that cannot be printed are escaped within $'...'. */
void write_shell_word(FILE *stream, const char *text);

#endif
