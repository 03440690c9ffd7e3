#include "media/tiff_file.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "media/codec.h"
#include "media/decode.h"
#include "media/lazy.h"

tiff_functions libtiff;

static const library_symbol symbols[] = {
    {LAZY_SYMBOL(libtiff, TIFFClientOpenExt)},
    {LAZY_SYMBOL(libtiff, TIFFClose)},
    {LAZY_SYMBOL(libtiff, TIFFComputeStrip)},
    {LAZY_SYMBOL(libtiff, TIFFGetFieldDefaulted)},
    {LAZY_SYMBOL(libtiff, TIFFIsCODECConfigured)},
    {LAZY_SYMBOL(libtiff, TIFFIsTiled)},
    {LAZY_SYMBOL(libtiff, TIFFNumberOfDirectories)},
    {LAZY_SYMBOL(libtiff, TIFFOpenOptionsAlloc)},
    {LAZY_SYMBOL(libtiff, TIFFOpenOptionsFree)},
    {LAZY_SYMBOL(libtiff, TIFFOpenOptionsSetErrorHandlerExtR)},
    {LAZY_SYMBOL(libtiff, TIFFOpenOptionsSetMaxSingleMemAlloc)},
    {LAZY_SYMBOL(libtiff, TIFFOpenOptionsSetWarningHandlerExtR)},
    {LAZY_SYMBOL(libtiff, TIFFRGBAImageOK)},
    {LAZY_SYMBOL(libtiff, TIFFReadEncodedStrip)},
    {LAZY_SYMBOL(libtiff, TIFFReadRGBAImageOriented)},
    {LAZY_SYMBOL(libtiff, TIFFReadScanline)},
    {LAZY_SYMBOL(libtiff, TIFFReadTile)},
    {LAZY_SYMBOL(libtiff, TIFFScanlineSize64)},
    {LAZY_SYMBOL(libtiff, TIFFSetField)},
    {LAZY_SYMBOL(libtiff, TIFFTileRowSize64)},
};

/* Some systems kept the number 5 for later releases. */
static lazy_library library = {
    "TIFF", "libtiff6", {LAZY_FILES("tiff", "6"), LAZY_FILE("tiff", "5")}, symbols, COUNT_OF(symbols)};

/* ---- The file ---- */

static tmsize_t read_bytes(thandle_t handle, void *bytes, tmsize_t size)
{
    tiff_file *file = handle;
    if (file->position > file->size || (uint64_t)size > file->size - file->position) {
        file->ran_out = true;
        return 0;
    }
    memcpy(bytes, file->bytes + file->position, (size_t)size);
    file->position += (uint64_t)size;
    return size;
}

static tmsize_t refuse_to_write(thandle_t handle, void *bytes, tmsize_t size)
{
    (void)handle, (void)bytes, (void)size;
    return -1;
}

static toff_t seek(thandle_t handle, toff_t offset, int whence)
{
    tiff_file *file = handle;
    file->position = offset + (whence == SEEK_CUR ? file->position : whence == SEEK_END ? file->size : 0);
    return file->position;
}

static toff_t size_of(thandle_t handle)
{
    return ((const tiff_file *)handle)->size;
}

static int leave_open(thandle_t handle)
{
    (void)handle;
    return 0;
}

/* ---- Messages. Returning 1 keeps them from the process's own handlers, which print. ---- */

static int on_error(TIFF *tiff, void *handle, const char *source, const char *format, va_list arguments)
{
    (void)tiff, (void)source;
    tiff_file *file = handle;
    if (!file->complaint[0])
        text_print(file->complaint, sizeof file->complaint, format, arguments);
    return 1;
}

/* After these the fax and JPEG decoders carry on with made-up pixels. The other warnings are harmless. */
static int on_warning(TIFF *tiff, void *handle, const char *source, const char *format, va_list arguments)
{
    (void)tiff, (void)source;
    static const char *const grave[] = {"Premature", "premature", "bad Huffman code", "Improper JPEG strip"};
    tiff_file *file = handle;
    char warning[sizeof file->complaint];
    text_print(warning, sizeof warning, format, arguments);
    for (size_t i = 0; i < COUNT_OF(grave); i++)
        if (!file->complaint[0] && strstr(warning, grave[i]))
            memcpy(file->complaint, warning, sizeof warning);
    return 1;
}

bool tiff_check(const tiff_file *file, bool succeeded, vit22_error *err)
{
    if (file->ran_out)
        return fail_cut_off("TIFF", err);
    return (succeeded && !file->complaint[0]) ||
           fail_to_decode("TIFF", errno == ENOMEM, file->complaint[0] ? file->complaint : "it cannot be decoded", err);
}

bool tiff_open(tiff_file *file, const uint8_t *bytes, size_t size, vit22_error *err)
{
    *file = (tiff_file){.bytes = bytes, .size = size};
    if (!lazy_load(&library, err))
        return false;
    TIFFOpenOptions *options = libtiff.TIFFOpenOptionsAlloc();
    if (!options)
        return fail_to_decode("TIFF", true, "", err);
    libtiff.TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, file);
    libtiff.TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, file);
    libtiff.TIFFOpenOptionsSetMaxSingleMemAlloc(options, IMAGE_MAX_FILE_BYTES);
    errno = 0;
    /* "m" maps nothing, so that every read past the end is seen. */
    file->tiff = libtiff.TIFFClientOpenExt("TIFF", "rm", file, read_bytes, refuse_to_write, seek, leave_open, size_of,
                                           NULL, NULL, options);
    libtiff.TIFFOpenOptionsFree(options);
    if (file->tiff)
        file->complaint[0] = '\0'; /* it was about a tag that libtiff can do without */
    return tiff_check(file, file->tiff != NULL, err);
}

void tiff_close(tiff_file *file)
{
    if (file->tiff)
        libtiff.TIFFClose(file->tiff);
}
