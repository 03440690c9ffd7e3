/* Version 1.0: a magic string, the header's length, and a Python dictionary that spaces pad to a multiple of 64 bytes.
 * The header always has room for the largest shape, so the true one can be written over it at the end. */
#include "format/npy.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { HEADER_BYTES = 192, PREAMBLE_BYTES = 10 };

#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define FLOAT_TYPE ">f4"
#else
#define FLOAT_TYPE "<f4"
#endif

static void make_header(const npy_writer *writer, char header[static HEADER_BYTES])
{
    static const uint8_t preamble[PREAMBLE_BYTES] = {
        0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, HEADER_BYTES - PREAMBLE_BYTES};
    memcpy(header, preamble, sizeof preamble);
    size_t used = sizeof preamble;
    used += (size_t)snprintf(header + used, HEADER_BYTES - used,
                             "{'descr': '" FLOAT_TYPE "', 'fortran_order': False, 'shape': (%" PRId64, writer->rows);
    for (int axis = 0; axis < writer->row_rank; axis++)
        used += (size_t)snprintf(header + used, HEADER_BYTES - used, ", %" PRId64, writer->row_shape[axis]);
    used += (size_t)snprintf(header + used, HEADER_BYTES - used, "), }");
    memset(header + used, ' ', HEADER_BYTES - used);
    header[HEADER_BYTES - 1] = '\n';
}

bool npy_begin(npy_writer *writer, vit22_error *err)
{
    char header[HEADER_BYTES];
    writer->rows = 0;
    make_header(writer, header);
    return file_save_write(writer->saver, header, sizeof header, err);
}

bool npy_add_row(npy_writer *writer, const float *row, vit22_error *err)
{
    size_t bytes = sizeof *row;
    for (int axis = 0; axis < writer->row_rank; axis++)
        bytes *= (size_t)writer->row_shape[axis];
    writer->rows++;
    return file_save_write(writer->saver, row, bytes, err);
}

bool npy_finish(npy_writer *writer, vit22_error *err)
{
    char header[HEADER_BYTES];
    make_header(writer, header);
    return file_save_rewrite(writer->saver, 0, header, sizeof header, err);
}
