/* libtiff, loaded on first use, reading from memory and printing nothing. */
#ifndef VIT22_MEDIA_TIFF_FILE_H
#define VIT22_MEDIA_TIFF_FILE_H

#include <tiffio.h>

#include "base/error.h"

typedef struct {
    __typeof__(TIFFClientOpenExt) *TIFFClientOpenExt;
    __typeof__(TIFFClose) *TIFFClose;
    __typeof__(TIFFComputeStrip) *TIFFComputeStrip;
    __typeof__(TIFFGetFieldDefaulted) *TIFFGetFieldDefaulted;
    __typeof__(TIFFIsCODECConfigured) *TIFFIsCODECConfigured;
    __typeof__(TIFFIsTiled) *TIFFIsTiled;
    __typeof__(TIFFNumberOfDirectories) *TIFFNumberOfDirectories;
    __typeof__(TIFFOpenOptionsAlloc) *TIFFOpenOptionsAlloc;
    __typeof__(TIFFOpenOptionsFree) *TIFFOpenOptionsFree;
    __typeof__(TIFFOpenOptionsSetErrorHandlerExtR) *TIFFOpenOptionsSetErrorHandlerExtR;
    __typeof__(TIFFOpenOptionsSetMaxSingleMemAlloc) *TIFFOpenOptionsSetMaxSingleMemAlloc;
    __typeof__(TIFFOpenOptionsSetWarningHandlerExtR) *TIFFOpenOptionsSetWarningHandlerExtR;
    __typeof__(TIFFRGBAImageOK) *TIFFRGBAImageOK;
    __typeof__(TIFFReadEncodedStrip) *TIFFReadEncodedStrip;
    __typeof__(TIFFReadRGBAImageOriented) *TIFFReadRGBAImageOriented;
    __typeof__(TIFFReadScanline) *TIFFReadScanline;
    __typeof__(TIFFReadTile) *TIFFReadTile;
    __typeof__(TIFFScanlineSize64) *TIFFScanlineSize64;
    __typeof__(TIFFSetField) *TIFFSetField;
    __typeof__(TIFFTileRowSize64) *TIFFTileRowSize64;
} tiff_functions;

/* Filled by tiff_open. */
extern tiff_functions libtiff;

typedef struct {
    TIFF *tiff;
    const uint8_t *bytes;
    uint64_t size, position;
    bool ran_out;
    char complaint[160]; /* the first error since opening, or "" */
} tiff_file;

/* At the first page. `file` must stay where it is until tiff_close, which is safe after a failure too. */
bool tiff_open(tiff_file *file, const uint8_t *bytes, size_t size, vit22_error *err);
void tiff_close(tiff_file *file);

/* Fails unless a call `succeeded` and libtiff has seen no damage, after some of which it carries on. */
bool tiff_check(const tiff_file *file, bool succeeded, vit22_error *err);

#endif
