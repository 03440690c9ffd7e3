#include "format/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include "base/library.h"
#include "base/memory.h"
#include "base/text.h"

enum { MAGIC_OFFSET = 257, READ_BYTES = 4096 };

bool tar_starts(const uint8_t *bytes, size_t size)
{
    return size >= MAGIC_OFFSET + 5 && memcmp(bytes + MAGIC_OFFSET, "ustar", 5) == 0;
}

const char *tar_decompressor(const uint8_t *bytes, size_t size)
{
    static const char *const kinds[][2] = {{"\x1F\x8B", "gunzip"},
                                           {"BZh", "bunzip2"},
                                           {"\xFD\x37zXZ", "unxz"},
                                           {"\x28\xB5\x2F\xFD", "unzstd"},
                                           {"\x04\x22\x4D\x18", "unlz4"}};
    for (size_t i = 0; i < COUNT_OF(kinds) && !tar_starts(bytes, size); i++)
        if (size >= strlen(kinds[i][0]) && memcmp(bytes, kinds[i][0], strlen(kinds[i][0])) == 0)
            return kinds[i][1];
    return NULL;
}

/* ---- libarchive ---- */

static struct {
    __typeof__(archive_read_new) *read_new;
    __typeof__(archive_read_support_format_tar) *support_tar;
    __typeof__(archive_read_set_options) *set_options;
    __typeof__(archive_read_open2) *open;
    __typeof__(archive_read_next_header) *next_header;
    __typeof__(archive_read_free) *free;
    __typeof__(archive_filter_bytes) *position;
    __typeof__(archive_errno) *error_number;
    __typeof__(archive_error_string) *error_text;
    __typeof__(archive_entry_pathname) *name;
    __typeof__(archive_entry_hardlink) *hard_link;
    __typeof__(archive_entry_filetype) *type;
    __typeof__(archive_entry_size) *size;
    __typeof__(archive_entry_sparse_count) *holes;
} lib;
static bool loaded;

static void load(void)
{
    static const library_symbol symbols[] = {
        {"archive_read_new", &lib.read_new},
        {"archive_read_support_format_tar", &lib.support_tar},
        {"archive_read_set_options", &lib.set_options},
        {"archive_read_open2", &lib.open},
        {"archive_read_next_header", &lib.next_header},
        {"archive_read_free", &lib.free},
        {"archive_filter_bytes", &lib.position},
        {"archive_errno", &lib.error_number},
        {"archive_error_string", &lib.error_text},
        {"archive_entry_pathname", &lib.name},
        {"archive_entry_hardlink", &lib.hard_link},
        {"archive_entry_filetype", &lib.type},
        {"archive_entry_size", &lib.size},
        {"archive_entry_sparse_count", &lib.holes},
    };
    static const char built_with[] = ARCHIVE_FOLDER "/libarchive.13.dylib";
    static const char *const files[] = {"libarchive.so.13", built_with, "libarchive.13.dylib", NULL};
    loaded = library_load(files, symbols, COUNT_OF(symbols));
}

/* ---- Listing ---- */

typedef struct {
    const file_reader *file;
    int64_t position; /* of the next byte for libarchive */
    int64_t end;      /* of the last member, with its padding */
    bool reached_end; /* libarchive has asked for more than there is */
    bool failed;      /* a read has, and has filled `err` */
    vit22_error *err;
    uint8_t block[READ_BYTES];
} tar_reader;

static la_ssize_t read_block(struct archive *archive, void *context, const void **block)
{
    (void)archive;
    tar_reader *reader = context;
    int64_t size = size_min(READ_BYTES, file_size(reader->file) - reader->position);
    if (reader->position - reader->end > TAR_GAP_LIMIT)
        reader->failed =
            !FAIL(reader->err, VIT22_ERROR_DAMAGED,
                  "after byte %" PRId64 " it holds only zeros or headers for more than the limit of %s, as "
                  "an unfinished download does; copy it again",
                  reader->end, text_of_bytes(TAR_GAP_LIMIT).text);
    else if (!file_read_at(reader->file, reader->position, reader->block, (size_t)size, reader->err))
        reader->failed = true;
    reader->position += size;
    reader->reached_end = size == 0;
    *block = reader->block;
    return reader->failed ? ARCHIVE_FATAL : (la_ssize_t)size;
}

static la_int64_t skip_bytes(struct archive *archive, void *context, la_int64_t wanted)
{
    (void)archive;
    tar_reader *reader = context;
    int64_t size = size_max(size_min(wanted, file_size(reader->file) - reader->position), 0);
    reader->position += size;
    return size;
}

static bool fail_as_cut_off(const tar_reader *reader, vit22_error *err)
{
    return FAIL(err, VIT22_ERROR_DAMAGED, "the tar file is cut off after %" PRId64 " bytes; copy or download it again",
                file_size(reader->file));
}

static bool fail_reading(const tar_reader *reader, struct archive *archive, vit22_error *err)
{
    const char *cause = lib.error_text(archive);
    if (reader->failed)
        return false;
    if (lib.error_number(archive) == ENOMEM)
        return FAIL(err, VIT22_ERROR_MEMORY, "out of memory while reading a tar file");
    if (reader->reached_end)
        return fail_as_cut_off(reader, err);
    return FAIL(err, VIT22_ERROR_DAMAGED, "expected a tar header at byte %" PRId64 ": %s", reader->end,
                cause ? cause : "it is broken");
}

static bool offer(tar_reader *reader, struct archive *archive, struct archive_entry *entry, member_taker *take,
                  void *context, vit22_error *err)
{
    tar_member member = {lib.name(entry), lib.hard_link(entry), lib.position(archive, 0), lib.size(entry)};
    if (!member.name || member.size < 0)
        return FAIL(err, VIT22_ERROR_DAMAGED, "the tar header at byte %" PRId64 " has no name or size", reader->end);
    if (lib.holes(entry) > 0)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s is stored with holes; pack it again without --sparse", member.name);
    reader->end = size_add(member.offset, round_up(member.size, TAR_BLOCK));
    if (reader->end > file_size(reader->file))
        return fail_as_cut_off(reader, err);
    if (member.size > 0) /* pax lets a link carry the bytes again */
        member.same_as = NULL;
    return (lib.type(entry) != AE_IFREG && !member.same_as) || take(context, member, err);
}

static bool list_members(tar_reader *reader, struct archive *archive, member_taker *take, void *context,
                         vit22_error *err)
{
    /* Without the option, all but the first of several joined files would go unnoticed. */
    if (lib.support_tar(archive) != ARCHIVE_OK ||
        lib.set_options(archive, "read_concatenated_archives") != ARCHIVE_OK ||
        lib.open(archive, reader, NULL, read_block, skip_bytes, NULL) != ARCHIVE_OK)
        return fail_reading(reader, archive, err);
    struct archive_entry *entry;
    for (int status; (status = lib.next_header(archive, &entry)) != ARCHIVE_EOF;) {
        /* It warns of a name that the locale cannot spell, and keeps the bytes. */
        if (reader->failed || (status != ARCHIVE_OK && status != ARCHIVE_WARN))
            return fail_reading(reader, archive, err);
        if (!offer(reader, archive, entry, take, context, err))
            return false;
    }
    return !reader->failed;
}

/* Zeros end a tar file. libarchive lets one that was cut between two members pass. */
static bool check_ending(tar_reader *reader, vit22_error *err)
{
    static const uint8_t zeros[TAR_BLOCK];
    int64_t last = file_size(reader->file) - TAR_BLOCK;
    if (last < reader->end)
        return fail_as_cut_off(reader, err);
    return file_read_at(reader->file, last, reader->block, TAR_BLOCK, err) &&
           (memcmp(reader->block, zeros, TAR_BLOCK) == 0 || fail_as_cut_off(reader, err));
}

static bool check_plain(tar_reader *reader, vit22_error *err)
{
    size_t size = (size_t)size_min(file_size(reader->file), TAR_BLOCK);
    if (!file_read_at(reader->file, 0, reader->block, size, err))
        return false;
    const char *cure = tar_decompressor(reader->block, size);
    if (cure)
        return FAIL(err, VIT22_ERROR_DAMAGED,
                    "a compressed shard cannot be read in shuffled order; make it a plain .tar with %s", cure);
    if (text_starts_with((const char *)reader->block, "version https://git-lfs"))
        return FAIL(err, VIT22_ERROR_DAMAGED, "expected a tar file, found a Git LFS pointer; run git lfs pull");
    return true;
}

bool tar_list(const file_reader *file, member_taker *take, void *context, vit22_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    tar_reader reader = {file, .err = err};
    if (!check_plain(&reader, err))
        return false;
    pthread_once(&once, load);
    if (!loaded)
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "tar files need libarchive; install it (on Debian, libarchive13)");
    struct archive *archive = lib.read_new();
    if (!archive)
        return FAIL(err, VIT22_ERROR_MEMORY, "out of memory while reading a tar file");
    bool ok = list_members(&reader, archive, take, context, err) && check_ending(&reader, err);
    lib.free(archive);
    return ok;
}
