/* Writing RFC 4180 CSV in which text stays text. */
#ifndef VIT22_FORMAT_CSV_WRITE_H
#define VIT22_FORMAT_CSV_WRITE_H

#include "base/text.h"

/* Appends a cell, and then `after`. Text that a spreadsheet would run as a formula gets an apostrophe in front. */
void csv_write_text(text_buffer *csv, const char *text, const char *after);

#endif
