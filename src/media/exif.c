#include <string.h>

#include <libexif/exif-data.h>

#include "base/memory.h"
#include "media/codec.h"

static bool parse(const uint8_t *bytes, size_t size, int *orientation, vit22_error *err)
{
    ExifData *exif = exif_data_new();
    if (!exif)
        return FAIL(err, VIT22_ERROR_MEMORY, "out of memory for reading EXIF");
    exif_data_unset_option(exif, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION); /* it would invent missing tags */
    exif_data_load_data(exif, bytes, (unsigned)size);
    const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
        *orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif));
    else if (entry && entry->format == EXIF_FORMAT_LONG && entry->size >= 4)
        *orientation = (int)exif_get_long(entry->data, exif_data_get_byte_order(exif));
    exif_data_unref(exif);
    return true;
}

bool exif_read_orientation(const uint8_t *block, size_t size, int *orientation, vit22_error *err)
{
    if (size > sizeof EXIF_HEADER && memcmp(block, EXIF_HEADER, sizeof EXIF_HEADER) == 0)
        return parse(block, size, orientation, err);
    /* libexif wants the header, which PNG and WebP should not store. */
    uint8_t *whole = mem_alloc(sizeof EXIF_HEADER + size, 1, err);
    if (!whole)
        return false;
    memcpy(whole, EXIF_HEADER, sizeof EXIF_HEADER);
    memcpy(whole + sizeof EXIF_HEADER, block, size);
    bool ok = parse(whole, sizeof EXIF_HEADER + size, orientation, err);
    mem_free(whole);
    return ok;
}
