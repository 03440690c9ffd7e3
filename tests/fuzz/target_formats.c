/* What is read here, and not by a library, of BMP, PNM, GIF, TIFF, WebP and HEIF files and of H.264 and HEVC packets.
 */
#include <stdlib.h>
#include <string.h>

#include "media/heif_boxes.h"
#include "media/video_parameter_sets.h"

#include "fuzz.h" /* last, as its `err` would be shadowed above */
#include "media/image_files.h"

static bool is_heif(const char *format)
{
    return format && (strcmp(format, "HEIC") == 0 || strcmp(format, "AVIF") == 0);
}

static void seed_kinds(bool heif)
{
    for (const image_kind *kind = NULL; (kind = next_kind(kind));) {
        if (is_heif(kind->format) != heif)
            continue;
        image picture = slopes(heif ? 64 : 6, heif ? 64 : 4, kind->has_alpha ? 4 : 3);
        image_file file = kind->write(&picture);
        seed_bytes(file.bytes, file.size);
    }
}

static void seed_images(void)
{
    seed_kinds(false);
}

static bool parse_image(fuzz_input input)
{
    if (is_heif(decode_format_name(input.bytes, input.size))) /* that would fuzz libheif's decoders */
        return true;
    image img = {0};
    bool ok = decode_bytes(input.bytes, input.size, &img, &err);
    assert_true(!ok || img.channels == 1 || img.channels == 3);
    image_free(&img);
    return ok;
}

static void seed_boxes(void)
{
    static const char mirrored[] = "\0\0\0\x25meta\0\0\0\0\0\0\0\x19iprp\0\0\0\x11ipco\0\0\0\x09imir\1";
    seed_bytes(mirrored, sizeof mirrored - 1);
    seed_kinds(true);
}

static bool parse_boxes(fuzz_input input)
{
    uint8_t *copy = malloc(input.size ? input.size : 1);
    assert_ok(copy);
    memcpy(copy, input.bytes, input.size);
    bool is_cut = heif_is_cut_off(copy, input.size);
    assert_in_range(heif_take_mirror(copy, input.size), 0, 8);
    free(copy);
    return !is_cut || FAIL(&err, VIT22_ERROR_DAMAGED, "cut off");
}

static void seed_packets(void)
{
    seed_bytes("\0\0\0\2\x67x\0\0\0\2\x68x\0\0\0\2\x65x", 18);
    seed_bytes("\0\0\1\x40\1\0\0\1\x42\1\0\0\1\x26\1", 15);
}

static bool parse_packet(fuzz_input input)
{
    for (int form = 0; form < 10; form++) {
        uint8_t header[23] = {[0] = form < 8, [4] = form / 2 & 3, [21] = form / 2 & 3};
        unit_format format = {form & 1, header, sizeof header};
        assert_true(parameter_sets_in(format, input.bytes, input.size) < (format.is_hevc ? 8 : 4));
    }
    return true;
}

const fuzz_parser fuzz_parsers[] = {
    {"image", seed_images, parse_image},
    {"HEIF boxes", seed_boxes, parse_boxes},
    {"parameter sets", seed_packets, parse_packet},
    {NULL},
};
