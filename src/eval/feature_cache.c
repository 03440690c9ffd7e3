/* ROOT/features/ENCODER/ holds pieces, which are saved atomically and never changed. A piece is a header, a label for
 * each vector, and the vectors, all in this machine's byte order. */
#include "eval/feature_cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/observer.h"
#include "base/path.h"
#include "base/random.h"

#define PIECE_SUFFIX ".features"

enum { PIECE_VECTORS = 1024, PIECE_FLOATS = 1 << 20, PIECE_SECONDS = 30 };

static const char piece_magic[8] = "vit22ft";

typedef struct {
    char magic[8];
    int64_t width, count;
} piece_header;

typedef struct {
    uint64_t key, checksum; /* the second is of the key and the vector */
} vector_label;

typedef struct {
    vector_label label;
    size_t piece;
    int64_t offset;
} entry;

struct feature_cache {
    const vit22_observer *observer;
    char *folder; /* NULL if there is nowhere for it */
    int64_t width;

    text_list pieces; /* their paths */
    entry *entries;   /* by key */
    size_t entry_count, entry_capacity;
    file_reader *reader;
    size_t open_piece;

    vector_label *labels; /* [PIECE_VECTORS] */
    float *vectors;       /* [capacity, width] */
    int64_t waiting, capacity;
    double waiting_since;
    bool unwritable;
};

static size_t vector_bytes(const feature_cache *cache)
{
    return (size_t)cache->width * sizeof(float);
}

static bool find_folder(feature_cache *cache, const char *root, uint64_t encoder, vit22_error *err)
{
    const char *shared = getenv("XDG_CACHE_HOME"), *home = getenv("HOME"), *within = "";
    if (!*root) {
        bool use_shared = shared && *shared;
        root = use_shared ? shared : home;
        within = use_shared ? "/vit22" : "/.cache/vit22";
    }
    if (!root || !*root) {
        observe_warning(cache->observer, "features are not cached, since HOME is not set; give --cache-dir");
        cache->unwritable = true;
        return true;
    }
    cache->folder = text_format(err, "%s%s/features/%016" PRIx64, root, within, encoder);
    return cache->folder != NULL;
}

/* Reads a piece's labels, and returns how many it has: none, if it is not whole. */
static int64_t read_labels(feature_cache *cache, const char *path)
{
    vit22_error ignored;
    piece_header header;
    file_reader *reader = file_open(path, &ignored);
    int64_t each = (int64_t)(sizeof(vector_label) + vector_bytes(cache));
    bool whole = reader && file_read_at(reader, 0, &header, sizeof header, &ignored) &&
                 memcmp(header.magic, piece_magic, sizeof piece_magic) == 0 && header.width == cache->width &&
                 header.count > 0 && header.count <= PIECE_VECTORS &&
                 file_size(reader) == (int64_t)sizeof header + header.count * each &&
                 file_read_at(reader, sizeof header, cache->labels, header.count * sizeof(vector_label), &ignored);
    file_close(reader);
    return whole ? header.count : 0;
}

static bool index_piece(feature_cache *cache, const char *path, vit22_error *err)
{
    size_t count = (size_t)read_labels(cache, path), start = sizeof(piece_header) + count * sizeof(vector_label);
    if (count == 0)
        return true;
    if (!mem_grow(&cache->entries, &cache->entry_capacity, cache->entry_count + count, sizeof(entry), err))
        return false;
    for (size_t i = 0; i < count; i++)
        cache->entries[cache->entry_count++] =
            (entry){cache->labels[i], cache->pieces.count, (int64_t)(start + i * vector_bytes(cache))};
    return text_list_add(&cache->pieces, path, err);
}

static int compare_keys(const void *a, const void *b)
{
    uint64_t x = ((const entry *)a)->label.key, y = ((const entry *)b)->label.key;
    return (x > y) - (x < y);
}

static bool index_folder(feature_cache *cache, vit22_error *err)
{
    text_list names = {0};
    vit22_error ignored;
    bool ok = true, listed = cache->folder && folder_list(cache->folder, &names, &ignored);
    for (size_t i = 0; ok && listed && i < names.count; i++) {
        if (!text_ends_with(names.items[i], PIECE_SUFFIX))
            continue;
        char *path = path_join(cache->folder, names.items[i], err);
        ok = path && index_piece(cache, path, err);
        mem_free(path);
    }
    text_list_free(&names);
    if (cache->entry_count > 0)
        qsort(cache->entries, cache->entry_count, sizeof(entry), compare_keys);
    return ok;
}

feature_cache *feature_cache_open(const char *root, uint64_t encoder, int64_t width, const vit22_observer *observer,
                                  vit22_error *err)
{
    feature_cache *cache = mem_alloc(1, sizeof *cache, err);
    if (!cache)
        return NULL;
    *cache = (feature_cache){.observer = observer, .width = width};
    cache->capacity = size_min(PIECE_VECTORS, ceil_div(PIECE_FLOATS, width));
    if ((cache->labels = mem_alloc(PIECE_VECTORS, sizeof(vector_label), err)) &&
        (cache->vectors = mem_alloc((size_t)cache->capacity, vector_bytes(cache), err)) &&
        find_folder(cache, root, encoder, err) && index_folder(cache, err))
        return cache;
    feature_cache_close(cache);
    return NULL;
}

/* The first entry whose key is not less. */
static size_t first_entry(const feature_cache *cache, uint64_t key)
{
    size_t low = 0, high = cache->entry_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (cache->entries[middle].label.key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool feature_cache_has(const feature_cache *cache, uint64_t key)
{
    size_t i = first_entry(cache, key);
    return i < cache->entry_count && cache->entries[i].label.key == key;
}

static bool read_entry(feature_cache *cache, const entry *e, float *vector)
{
    vit22_error ignored;
    if (!cache->reader || cache->open_piece != e->piece) {
        file_close(cache->reader);
        cache->reader = file_open(cache->pieces.items[e->piece], &ignored);
        cache->open_piece = e->piece;
    }
    return cache->reader && file_read_at(cache->reader, e->offset, vector, vector_bytes(cache), &ignored) &&
           hash_bytes(e->label.key, vector, vector_bytes(cache)) == e->label.checksum;
}

/* A vector that was once found damaged has a second entry. */
bool feature_cache_read(feature_cache *cache, uint64_t key, float *vector)
{
    for (size_t i = first_entry(cache, key); i < cache->entry_count && cache->entries[i].label.key == key; i++)
        if (read_entry(cache, &cache->entries[i], vector))
            return true;
    return false;
}

/* A piece is named for its content, so jobs that write under one name write the same. */
static bool save_piece(const feature_cache *cache, vit22_error *err)
{
    piece_header header = {.width = cache->width, .count = cache->waiting};
    memcpy(header.magic, piece_magic, sizeof piece_magic);
    size_t label_bytes = (size_t)cache->waiting * sizeof(vector_label);
    char *path =
        text_format(err, "%s/%016" PRIx64 PIECE_SUFFIX, cache->folder, hash_bytes(0, cache->labels, label_bytes));
    file_saver *saver = path && folder_make(cache->folder, err) ? file_save_begin(path, err) : NULL;
    mem_free(path);
    if (!saver)
        return false;
    if (file_save_write(saver, &header, sizeof header, err) &&
        file_save_write(saver, cache->labels, label_bytes, err) &&
        file_save_write(saver, cache->vectors, (size_t)cache->waiting * vector_bytes(cache), err))
        return file_save_commit(saver, err);
    file_save_abandon(saver);
    return false;
}

static void flush(feature_cache *cache)
{
    vit22_error trouble;
    if (cache->waiting > 0 && !save_piece(cache, &trouble)) {
        observe_warning(cache->observer, "features are not cached: %s; --cache-dir names another place",
                        trouble.message);
        cache->unwritable = true;
    }
    cache->waiting = 0;
}

void feature_cache_add(feature_cache *cache, uint64_t key, const float *vector)
{
    if (cache->unwritable)
        return;
    if (cache->waiting == 0)
        cache->waiting_since = machine_seconds();
    cache->labels[cache->waiting] = (vector_label){key, hash_bytes(key, vector, vector_bytes(cache))};
    memcpy(cache->vectors + cache->waiting++ * cache->width, vector, vector_bytes(cache));
    if (cache->waiting == cache->capacity || machine_seconds() - cache->waiting_since >= PIECE_SECONDS)
        flush(cache);
}

void feature_cache_close(feature_cache *cache)
{
    if (!cache)
        return;
    flush(cache);
    file_close(cache->reader);
    mem_free(cache->entries);
    text_list_free(&cache->pieces);
    mem_free(cache->folder);
    mem_free(cache->vectors);
    mem_free(cache->labels);
    mem_free(cache);
}
