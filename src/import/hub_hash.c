#include "import/hub_hash.h"

#include <inttypes.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/observer.h"
#include "import/hub_cache.h"

enum { PIECE_BYTES = 1 << 20 };

static const struct nettle_hash *hash_of(const char *etag)
{
    if (hub_is_hex(etag, 2 * (size_t)SHA256_DIGEST_SIZE))
        return &nettle_sha256;
    return hub_is_hex(etag, 2 * (size_t)SHA1_DIGEST_SIZE) ? &nettle_sha1 : NULL;
}

bool hub_hash_is_known(const char *etag)
{
    return hash_of(etag) != NULL;
}

static bool feed(const struct nettle_hash *hash, void *state, const file_reader *file, const vit22_observer *observer,
                 vit22_error *err)
{
    if (hash == &nettle_sha1) {
        char header[32];
        int length = snprintf(header, sizeof header, "blob %" PRId64, file_size(file));
        hash->update(state, (size_t)length + 1, (const uint8_t *)header);
    }
    uint8_t *piece = mem_alloc(PIECE_BYTES, 1, err);
    bool ok = piece != NULL;
    for (int64_t at = 0; ok && at < file_size(file); at += PIECE_BYTES) {
        int64_t size = size_min(PIECE_BYTES, file_size(file) - at);
        ok = observe_may_continue(observer, err) && file_read_at(file, at, piece, (size_t)size, err);
        if (ok) {
            hash->update(state, (size_t)size, piece);
            observe_count(observer, "verifying", at + size, file_size(file));
        }
    }
    mem_free(piece);
    return ok;
}

static bool check_hash(const struct nettle_hash *hash, const file_reader *file, const char *etag,
                       const vit22_observer *observer, vit22_error *err)
{
    union {
        struct sha1_ctx sha1;
        struct sha256_ctx sha256;
    } state;
    hash->init(&state);
    if (!feed(hash, &state, file, observer, err))
        return false;
    uint8_t digest[SHA256_DIGEST_SIZE];
    char found[2 * sizeof digest + 1];
    hash->digest(&state, hash->digest_size, digest);
    for (size_t i = 0; i < hash->digest_size; i++)
        snprintf(found + 2 * i, 3, "%02x", digest[i]);
    return strcmp(found, etag) == 0 ||
           FAIL(err, VIT22_ERROR_DAMAGED, "its %s hash should be %s, but is %s", hash->name, etag, found);
}

bool hub_hash_check(const char *path, const char *etag, int64_t size, const vit22_observer *observer, vit22_error *err)
{
    const struct nettle_hash *hash = hash_of(etag);
    file_reader *file = file_open(path, err);
    bool ok =
        file &&
        (size < 0 || file_size(file) == size ||
         FAIL(err, VIT22_ERROR_DAMAGED, "expected %" PRId64 " bytes, but found %" PRId64, size, file_size(file))) &&
        (!hash || check_hash(hash, file, etag, observer, err));
    file_close(file);
    return ok;
}
