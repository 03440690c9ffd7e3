#include "media/heif_boxes.h"

#include <string.h>

static uint64_t big_endian_at(const uint8_t *bytes, int count)
{
    uint64_t value = 0;
    for (int i = 0; i < count; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* What follows the pictures may be rubbish, as in a phone's motion photo. */
bool heif_is_cut_off(const uint8_t *bytes, size_t size)
{
    bool seen_pictures = false;
    while (size >= 8) {
        uint64_t length = big_endian_at(bytes, 4);
        if (length == 1)
            length = size >= 16 ? big_endian_at(bytes + 8, 8) : UINT64_MAX;
        bool holds_pictures = memcmp(bytes + 4, "mdat", 4) == 0;
        if (length < 8 || length > size)
            return length > size && (holds_pictures || !seen_pictures);
        seen_pictures |= holds_pictures;
        bytes += length;
        size -= length;
    }
    return size > 0 && !seen_pictures;
}

/* These boxes have fixed lengths, so their first eight bytes are known. `end` if there is none. */
static uint8_t *find_box(uint8_t *start, uint8_t *end, const char header[static 8])
{
    uint8_t *box = memmem(start, (size_t)(end - start), header, 8);
    return box && box + 8 < end ? box : end;
}

int heif_take_mirror(uint8_t *bytes, size_t size)
{
    enum { SWAP_SIDES = 2, SWAP_TOP_AND_BOTTOM = 4 };
    static const char mirror[] = "\0\0\0\011imir", *const earlier[] = {"\0\0\0\050clap", "\0\0\0\011irot"};
    uint8_t *end = bytes + size, *box = find_box(bytes, end, mirror);
    if (box == end)
        return 0;
    for (size_t i = 0; i < sizeof earlier / sizeof *earlier; i++) {
        const uint8_t *other = find_box(bytes, end, earlier[i]);
        if (other > box && other < end)
            return 0;
    }
    int axis = box[8] & 1;
    for (; box < end; box = find_box(box + 8, end, mirror)) {
        if ((box[8] & 1) != axis)
            return 0;
        memcpy(box + 4, (const uint8_t[]){'f', 'r', 'e', 'e'}, 4);
    }
    return axis ? SWAP_SIDES : SWAP_TOP_AND_BOTTOM;
}
