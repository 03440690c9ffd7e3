/* Files of every format that are cut or corrupted, and allocations that fail. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/random.h"
#include "media/image_files.h"

enum { WIDTH = 20, HEIGHT = 18, TRIALS = 250, HEAD_BYTES = 400 };

static image_file sample_of(const image_kind *kind)
{
    image picture = slopes(WIDTH, HEIGHT, kind->has_alpha ? 4 : 3);
    if (kind->has_alpha)
        picture.pixels[3] = 0;
    return kind->write(&picture);
}

TEST(a_file_cut_off_anywhere_is_damaged)
{
    for (const image_kind *kind = NULL; (kind = next_kind(kind));) {
        image_file file = sample_of(kind);
        size_t needed = file.size - (strcmp(kind->format, "GIF") == 0); /* its closing byte is optional */
        for (size_t kept = 0; kept < needed; kept++) {
            /* Between two boxes, libheif names the one that is missing. */
            bool at_box = kept + 8 <= file.size && (memcmp(file.bytes + kept + 4, "meta", 4) == 0 ||
                                                    memcmp(file.bytes + kept + 4, "mdat", 4) == 0);
            const char *words = at_box ? "" : decode_format_name(file.bytes, kept) ? "cut off" : "expected a JPEG";
            bool ok = decode_file_bytes((image_file){file.bytes, kept});
            if (ok || err.status != VIT22_ERROR_DAMAGED || !strstr(err.message, words))
                fail_here(__FILE__, __LINE__, "%s, %zu of %zu bytes: %s", kind->name, kept, file.size,
                          ok ? "decoded" : err.message);
        }
        assert_ok(decode_file_bytes((image_file){file.bytes, needed}));
        assert_ok(decode_file_bytes((image_file){file.bytes, file.size + 1})); /* bytes after the end do no harm */
    }
}

/* Half of the changes are near one of the ends, where the headers are. */
static void corrupt(image_file file, random_stream *random)
{
    int64_t size = (int64_t)file.size, edge = size < HEAD_BYTES ? size : HEAD_BYTES;
    for (int64_t left = 1 + random_below(random, 3); left > 0; left--) {
        int64_t place = random_below(random, 4), at = random_below(random, place < 2 ? edge : size);
        uint8_t values[] = {0, 0xFF, (uint8_t)random_below(random, 256), (uint8_t)random_below(random, 16)};
        file.bytes[place == 0 ? size - 1 - at : at] = values[random_below(random, COUNT_OF(values))];
    }
}

/* Returns how many files gave neither a picture nor a clean error. */
static int decode_corrupted(image_file file, int64_t seed, int *refused)
{
    image_file changed = file_of(file.bytes, file.size);
    int wrong = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        random_stream random = random_start(8, RANDOM_SYNTHETIC, seed, trial);
        memcpy(changed.bytes, file.bytes, file.size);
        corrupt(changed, &random);
        if (decode_file_bytes(changed)) {
            wrong += (decoded.channels != 1 && decoded.channels != 3) || image_bytes(&decoded) < 1;
        } else {
            wrong += (err.status != VIT22_ERROR_DAMAGED && err.status != VIT22_ERROR_UNSUPPORTED) || !err.message[0];
            ++*refused;
        }
    }
    return wrong;
}

/* Two decoders inside libheif print without asking: libde265 of a bad parameter set, and dav1d of the alpha, for which
 * libheif 1.15 lets no other be chosen. */
static bool is_quiet(const image_kind *kind, const char *printed)
{
    if (strcmp(kind->format, "HEIC") == 0)
        return count_matches(printed, "SPS error") == count_matches(printed, "\n");
    return !*printed;
}

TEST(a_corrupted_file_gives_a_picture_or_a_clean_error_in_silence)
{
    const char *log = scratch_path("printed");
    int64_t seed = 0;
    for (const image_kind *kind = NULL; (kind = next_kind(kind)); seed++) {
        image opaque = slopes(WIDTH, HEIGHT, 3);
        image_file file = strcmp(kind->format, "AVIF") == 0 ? kind->write(&opaque) : sample_of(kind);
        int screen = dup(STDERR_FILENO), printed = open(log, O_WRONLY | O_CREAT | O_TRUNC, 0600), refused = 0;
        assert_true(screen >= 0 && printed >= 0);
        dup2(printed, STDERR_FILENO);
        int wrong = decode_corrupted(file, seed, &refused);
        dup2(screen, STDERR_FILENO);
        close(screen);
        close(printed);
        if (wrong || !refused || !is_quiet(kind, read_file(log, NULL)))
            fail_here(__FILE__, __LINE__, "%s: %d wrong, %d refused, and it printed \"%s\"", kind->name, wrong, refused,
                      read_file(log, NULL));
    }
}

TEST(a_failed_allocation_never_passes_for_damage)
{
    for (const image_kind *kind = NULL; (kind = next_kind(kind));) {
        image_file file = sample_of(kind);
        for (int nth = 1;; nth++) {
            image_free(&decoded);
            fault_arm(FAULT_ALLOCATION, nth);
            bool ok = decode_file_bytes(file);
            if (fault_pending(FAULT_ALLOCATION))
                break;
            assert_fails(ok, VIT22_ERROR_MEMORY, "");
        }
        fault_arm(FAULT_ALLOCATION, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_cut_off_anywhere_is_damaged),
        cmocka_unit_test(a_corrupted_file_gives_a_picture_or_a_clean_error_in_silence),
        cmocka_unit_test(a_failed_allocation_never_passes_for_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
