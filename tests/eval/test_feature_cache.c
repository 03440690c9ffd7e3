#include <stdlib.h>

#include "base/fault.h"
#include "base/path.h"
#include "eval/feature_cache.h"
#include "support/test.h"

enum { WIDTH = 3, ENCODER = 0xab };

static int warnings;

static void count_warning(void *user, const char *message)
{
    (void)user;
    assert_contains(message, "features are not cached");
    warnings++;
}

static const vit22_observer observer = {sizeof observer, .warning = count_warning};

static feature_cache *open_cache(const char *root, uint64_t encoder)
{
    feature_cache *cache = feature_cache_open(root, encoder, WIDTH, &observer, &err);
    assert_ok(cache);
    return cache;
}

static void add_keys(feature_cache *cache, int first, int end)
{
    for (int key = first; key < end; key++)
        feature_cache_add(cache, key, (float[WIDTH]){(float)key, 0.5F, (float)-key});
}

static void store(const char *root, int first, int end)
{
    feature_cache *cache = open_cache(root, ENCODER);
    add_keys(cache, first, end);
    feature_cache_close(cache);
}

/* Whatever is found must be right. */
static int count_found(const char *root, uint64_t encoder, int end)
{
    feature_cache *cache = open_cache(root, encoder);
    int found = 0;
    for (int key = 0; key < end; key++) {
        float vector[WIDTH];
        if (!feature_cache_read(cache, key, vector))
            continue;
        assert_true(feature_cache_has(cache, key));
        assert_true(vector[0] == (float)key && vector[1] == 0.5F && vector[2] == (float)-key);
        found++;
    }
    assert_false(feature_cache_has(cache, end));
    feature_cache_close(cache);
    return found;
}

TEST(jobs_share_a_cache_and_full_pieces_are_kept_at_once)
{
    const char *root = scratch_path("shared");
    feature_cache *one = open_cache(root, ENCODER), *other = open_cache(root, ENCODER);
    add_keys(one, 0, 1500);
    assert_true(count_found(root, ENCODER, 2000) >= 1024);
    add_keys(other, 1400, 1600);
    feature_cache_close(other);
    feature_cache_close(one);
    assert_int_equal(count_found(root, ENCODER, 2000), 1600);
    assert_int_equal(count_found(root, ENCODER + 1, 2000), 0);
}

TEST(any_damage_to_a_piece_only_loses_vectors)
{
    const char *root = scratch_path("damaged"), *folder = scratch_path("damaged/features/00000000000000ab");
    store(root, 0, 2);
    text_list names = {0};
    assert_ok(folder_list(folder, &names, &err));
    assert_int_equal(names.count, 1);
    const char *path = scratch_path("damaged/features/00000000000000ab/%s", names.items[0]);
    text_list_free(&names);
    size_t size;
    char *bytes = read_file(path, &size);
    for (size_t i = 0; i < size; i++) {
        write_file(path, bytes, i);
        assert_int_equal(count_found(root, ENCODER, 2), 0);
        bytes[i] ^= 0x40;
        write_file(path, bytes, size);
        assert_true(count_found(root, ENCODER, 2) < 2);
        bytes[i] ^= 0x40;
    }
    store(root, 1, 2);
    assert_int_equal(count_found(root, ENCODER, 2), 2);
}

TEST(a_full_or_unwritable_cache_warns_once)
{
    const char *root = scratch_path("full");
    for (int nth = 1; nth <= 4; nth++) {
        warnings = 0;
        fault_arm(FAULT_WRITE, nth);
        store(root, 0, 3000);
        assert_false(fault_pending(FAULT_WRITE));
        assert_int_equal(warnings, 1);
        assert_int_equal(count_found(root, ENCODER, 3000), 0);
    }
    warnings = 0;
    write_text(scratch_path("file"), "in the way");
    store(scratch_path("file"), 0, 5);
    assert_int_equal(warnings, 1);
}

TEST(the_default_place_follows_the_environment)
{
    setenv("HOME", scratch_path("home"), 1);
    setenv("XDG_CACHE_HOME", scratch_path("xdg"), 1);
    store("", 0, 3);
    assert_int_equal(count_found(scratch_path("xdg/vit22"), ENCODER, 9), 3);
    unsetenv("XDG_CACHE_HOME");
    store("", 0, 4);
    assert_int_equal(count_found(scratch_path("home/.cache/vit22"), ENCODER, 9), 4);
    unsetenv("HOME");
    warnings = 0;
    store("", 0, 5);
    assert_int_equal(warnings, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_share_a_cache_and_full_pieces_are_kept_at_once),
        cmocka_unit_test(any_damage_to_a_piece_only_loses_vectors),
        cmocka_unit_test(a_full_or_unwritable_cache_warns_once),
        cmocka_unit_test(the_default_place_follows_the_environment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
