#include "report/matrix.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "report/html.h"

/* In pixels, but for the name's length, which is in characters. */
enum { NAME_LENGTH = 22, CHARACTER_WIDTH = 7, AXIS_ROOM = 30, SMALLEST_CELL = 28, LARGEST_CELL = 56, USUAL_SIDE = 480 };

typedef struct {
    int cell, left, top;
    bool slanted; /* the columns' names */
} matrix_layout;

/* ---- Names ---- */

/* Copies the start of a name, with an ellipsis if that is not all. Returns a generous guess at its width. */
static int shorten(const char *name, char shown[static 4 * NAME_LENGTH + 4])
{
    int characters = 0, width = 0;
    size_t length = 0;
    for (; name[length] && length < 4 * (size_t)NAME_LENGTH; length++) {
        uint8_t byte = (uint8_t)name[length];
        if ((byte & 0xc0) == 0x80)
            continue;
        if (characters++ == NAME_LENGTH)
            break;
        width += byte >= 0xe3 ? 2 * CHARACTER_WIDTH : CHARACTER_WIDTH; /* East Asian scripts are twice as wide */
    }
    const char *end = name[length] ? "\xe2\x80\xa6" : "";
    memcpy(shown, name, length);
    memcpy(shown + length, end, strlen(end) + 1);
    return width + (*end ? 2 * CHARACTER_WIDTH : 0);
}

static int widest(const char *const *names, int64_t count)
{
    char shown[4 * NAME_LENGTH + 4];
    int64_t width = 0;
    for (int64_t i = 0; i < count; i++)
        width = size_max(width, shorten(names[i], shown));
    return (int)width;
}

static void draw_name(text_buffer *page, int x, int y, int angle, const char *name)
{
    char shown[4 * NAME_LENGTH + 4];
    shorten(name, shown);
    buffer_format(page, "<text transform=\"translate(%d %d)rotate(%d)\">", x, y, angle);
    html_wrap(page, "<title>", name, "</title>");
    html_wrap(page, "", shown, "</text>");
}

static void draw_names(text_buffer *page, const count_matrix *m, matrix_layout at)
{
    buffer_format(page, "<g text-anchor=\"end\">");
    for (int row = 0; row < m->rows; row++)
        draw_name(page, at.left - 6, at.top + row * at.cell + at.cell / 2 + 4, 0, m->row_names[row]);
    buffer_format(page, "</g>\n<g%s>", at.slanted ? " text-anchor=\"start\"" : "");
    for (int column = 0; column < m->columns; column++)
        draw_name(page, at.left + column * at.cell + at.cell / 2, at.top - 6, at.slanted ? -45 : 0,
                  m->column_names[column]);
    buffer_format(page, "</g>\n<text class=\"axis\" x=\"%d\" y=\"14\"", at.left + (int)m->columns * at.cell / 2);
    html_wrap(page, ">", m->column_label, "</text>");
    buffer_format(page, "<text class=\"axis\" transform=\"rotate(-90)\" x=\"%d\" y=\"12\"",
                  -at.top - (int)m->rows * at.cell / 2);
    html_wrap(page, ">", m->row_label, "</text>\n");
}

/* ---- Cells ---- */

/* The square root lets small shares show. */
static void draw_cell(text_buffer *page, const count_matrix *m, matrix_layout at, int row, int column, int64_t total)
{
    int64_t count = m->counts[row * m->columns + column];
    double share = (double)count / (double)total, shade = sqrt(share);
    int x = at.left + column * at.cell, y = at.top + row * at.cell;
    html_wrap(page, "<g><title>", m->row_names[row], " \xe2\x86\x92 ");
    html_escape(page, m->column_names[column]);
    buffer_format(page, ": %" PRId64 " of %" PRId64 " (%.1f%%)</title>", count, total, 100 * share);
    buffer_format(page, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"#%s\" fill-opacity=\"%.2f\"/>", x, y,
                  at.cell, at.cell, row == column ? "0072b2" : "d55e00", shade);
    buffer_format(page, "<text x=\"%d\" y=\"%d\"%s>", x + at.cell / 2, y + at.cell / 2 + 4,
                  shade > 0.7 ? " fill=\"#fff\"" : "");
    buffer_format(page, count < 10000 ? "%" PRId64 "</text></g>" : "%" PRId64 "k</text></g>",
                  count < 10000 ? count : (count + 500) / 1000);
}

static void draw_cells(text_buffer *page, const count_matrix *m, matrix_layout at)
{
    buffer_format(page, "<g class=\"cells\" font-size=\"11\" fill=\"#1f2328\">\n");
    for (int row = 0; row < m->rows; row++) {
        const int64_t *counts = m->counts + row * m->columns;
        int64_t total = 0;
        for (int column = 0; column < m->columns; column++)
            total += counts[column];
        for (int column = 0; column < m->columns; column++)
            if (counts[column] > 0)
                draw_cell(page, m, at, row, column, total);
        buffer_format(page, "\n");
    }
    buffer_format(page, "</g><path fill=\"none\" stroke=\"#e4e8ec\" d=\"");
    for (int row = 0; row <= m->rows; row++)
        buffer_format(page, "M%d %dh%d", at.left, at.top + row * at.cell, (int)m->columns * at.cell);
    for (int column = 0; column <= m->columns; column++)
        buffer_format(page, "M%d %dv%d", at.left + column * at.cell, at.top, (int)m->rows * at.cell);
    buffer_format(page, "\"/>\n");
}

void matrix_draw(text_buffer *page, const count_matrix *m)
{
    int cell = (int)size_min(size_max(USUAL_SIDE / size_max(m->columns, 1), SMALLEST_CELL), LARGEST_CELL);
    int name_width = widest(m->column_names, m->columns), slant = name_width > cell - 4 ? name_width * 3 / 4 : 0;
    matrix_layout at = {cell, AXIS_ROOM + widest(m->row_names, m->rows), AXIS_ROOM + 10 + slant, slant > 0};
    int width = at.left + (int)m->columns * cell + slant + 1, height = at.top + (int)m->rows * cell + 1;
    buffer_format(page, "<figure style=\"width:%dpx\">\n", (int)size_max(width, USUAL_SIDE));
    html_wrap(page, "<figcaption>", m->title, "</figcaption>\n");
    buffer_format(page,
                  "<svg viewBox=\"0 0 %d %d\" style=\"max-width:%dpx\" font-size=\"12\" fill=\"#424a53\" "
                  "text-anchor=\"middle\" role=\"img\"",
                  width, height, width);
    html_wrap(page, " aria-label=\"", m->title, "\">\n");
    draw_cells(page, m, at);
    draw_names(page, m, at);
    html_wrap(page, "</svg>\n<p>", m->caption, "</p>\n</figure>\n");
}
