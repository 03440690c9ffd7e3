/* Self-contained HTML pages. Every text passed in is shown as it is, never read as markup. Everything appends to a
 * text_buffer, whose failure is checked once, by page_save. */
#ifndef VIT22_REPORT_HTML_H
#define VIT22_REPORT_HTML_H

#include "base/text.h"

/* For elements and quoted attributes alike. Control characters and bytes that are not UTF-8 become U+FFFD. */
void html_escape(text_buffer *page, const char *text);
/* The same, between two pieces of markup. */
void html_wrap(text_buffer *page, const char *before, const char *text, const char *after);

/* ---- The page ---- */

/* Starts the page, with `title` as its heading. It reloads itself every `reload_seconds`, or never if that is 0. */
void page_begin(text_buffer *page, const char *title, int reload_seconds);
/* Ends the page, saves it atomically, and frees the buffer whatever happens. */
bool page_save(text_buffer *page, const char *path, vit22_error *err);

typedef enum { TONE_PLAIN, TONE_GOOD, TONE_WARNING, TONE_BAD } page_tone;

void page_heading(text_buffer *page, const char *text);
void page_paragraph(text_buffer *page, const char *text);
/* A tinted box, with `lead` in bold before the text. */
void page_notice(text_buffer *page, page_tone tone, const char *lead, const char *text);

/* What comes between these two, such as plots, stands side by side as far as the window allows. */
void page_grid_begin(text_buffer *page);
void page_grid_end(text_buffer *page);
/* The same for things of unequal width, such as tables. */
void page_row_begin(text_buffer *page);
void page_row_end(text_buffer *page);

/* ---- Named values, in columns ---- */

void facts_begin(text_buffer *page);
void facts_add(text_buffer *page, const char *name, const char *value);
void facts_end(text_buffer *page);

/* ---- Tables: table_begin, then table_row before each row's cells, then table_end ---- */

/* A name may be long, so it wraps. The last two stand out. */
typedef enum { CELL_HEADING, CELL_TEXT, CELL_NAME, CELL_NUMBER, CELL_BEST, CELL_BAD } cell_kind;

void table_begin(text_buffer *page);
/* A whole row. The list ends with NULL. */
void table_headings(text_buffer *page, const char *const *headings);
void table_row(text_buffer *page);
void table_cell(text_buffer *page, cell_kind kind, const char *text);
void table_number(text_buffer *page, const char *format, ...) PRINTF_LIKE(2);
/* A cell whose text links to `href`, a relative URL. */
void table_link(text_buffer *page, cell_kind kind, const char *text, const char *href);
void table_end(text_buffer *page);

/* ---- Small pictures, which the page holds itself ---- */

void gallery_begin(text_buffer *page);
/* Under the picture go the lines, which end with NULL, and then where it is from. */
void gallery_add(text_buffer *page, const text_buffer *png, const char *const *lines, const char *source);
void gallery_end(text_buffer *page);

#endif
