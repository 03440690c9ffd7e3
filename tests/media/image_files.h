/* What the tests of image formats share: pictures, files of them, and checks of what is decoded. */
#ifndef VIT22_TESTS_IMAGE_FILES_H
#define VIT22_TESTS_IMAGE_FILES_H

#include "media/decode.h"
#include "support/test.h"

/* Like all that is made here, it lives until the program ends. */
typedef struct {
    uint8_t *bytes;
    size_t size;
} image_file;

image_file file_of(const void *bytes, size_t size);
image_file file_at(const char *path);
#define FILE_OF(literal) file_of(literal, sizeof(literal) - 1)

/* Red rises to the right and green falls downwards, in steps that are gentle enough for lossy formats and few enough
 * for a GIF. A fourth channel is opaque. */
image slopes(int width, int height, int channels);
/* As a file with this EXIF orientation stores it. */
image stored_as(const image *upright, int orientation);

/* A block whose one tag is the orientation, after the header that a JPEG gives it. */
enum { EXIF_START = 6, EXIF_SIZE = 32 };
const uint8_t *exif_block(int orientation, bool big_endian);

/* The last picture that was decoded. */
extern image decoded;
bool decode_file_bytes(image_file file);
#define assert_shows(file, want, tolerance) check_shows(file, want, tolerance, __FILE__, __LINE__)
void check_shows(image_file file, image want, int tolerance, const char *source, int line);
/* A picture of one row, from its bytes. */
#define ROW(channels, ...)                                                                                             \
    ((image){(uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}) / (channels), 1, channels})

/* ---- Writers. Pictures are RGB, or RGBA with 4 channels. One whose library is not in this build skips the test. ----
 */

typedef struct {
    bool lossy;
    const uint8_t *exif; /* optional */
    int exif_size;
    int margin; /* an even one makes an animation, whose first frame has this much canvas above it and to its left */
} webp_style;

image_file webp_file(const image *picture, webp_style style);

typedef struct {
    bool interlaced, animated;
    int margin; /* of canvas above the first frame and to its left */
} gif_style;

/* Only pixels of alpha 0 are transparent. */
image_file gif_file(const image *picture, gif_style style);

/* The numbers are those of TIFF's tags, and a 0 leaves most of them at their default. */
typedef struct {
    int width, height, samples, bits, photometric, compression, orientation, sample_format;
    int alpha;               /* the kind of the last sample */
    int tile, strip;         /* the side of a tile, or else the rows of a strip */
    bool in_planes;          /* of whole bytes */
    bool second_page;        /* all zeros */
    const char *mode;        /* as for TIFFOpen: "wb" is big-endian, and "w8" is BigTIFF */
    const uint16_t *palette; /* [3, 1 << bits] */
} tiff_style;

/* `rows` are packed as the file stores them, with 16-bit samples in this machine's byte order. */
image_file tiff_file(const void *rows, tiff_style style);

typedef struct {
    bool avif;
    bool deep; /* 10 bits for HEIC, and 12 for AVIF: libheif 1.15 cannot write 10 */
    bool premultiplied;
    int orientation; /* goes into the file's own boxes, and into EXIF too, as in a phone's photos */
} heif_style;

image_file heif_file(const image *picture, heif_style style);

typedef struct {
    int width, height, bits, compression;
    const uint8_t *table; /* optional: the palette, or the masks */
    int table_size;
} bmp_style;

image_file bmp_file(const uint8_t *rows, size_t size, bmp_style style);

/* ---- Every format ---- */

typedef struct {
    const char *name, *format;
    image_file (*write)(const image *picture);
    int tolerance;
    bool has_alpha, is_built;
} image_kind;

/* Starts with NULL, and ends with it. It passes over what this build cannot read, and says so. */
const image_kind *next_kind(const image_kind *kind);

#endif
