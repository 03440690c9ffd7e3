/* Writing users' text, which may hold any bytes, so that it stays text. */
#ifndef VIT22_CLI_ESCAPE_H
#define VIT22_CLI_ESCAPE_H

#include <stdio.h>

/* A control character, or a byte that is not UTF-8, becomes '?'. */
void write_printable(FILE *stream, const char *text);
/* In quotes. Control characters are escaped, and a byte that is not UTF-8 becomes U+FFFD. */
void write_json_string(FILE *stream, const char *text);
/* As a cell of RFC 4180 CSV, with an apostrophe first if a spreadsheet would take it for a formula. Tabs and line ends
 * stay, and the rest is as in write_printable. */
void write_csv_text(FILE *stream, const char *text);
/* As one word for a shell, in quotes if it needs them. Bytes that cannot be printed are escaped within $'...'. */
void write_shell_word(FILE *stream, const char *text);

#endif
