#include "support/test.h"

#include <unistd.h>

#include "base/fault.h"
#include "base/memory.h"
#include "base/path.h"

static path_facts examine(const char *name)
{
    path_facts facts;
    assert_ok(path_examine(scratch_path("%s", name), &facts, &err));
    return facts;
}

TEST(links_are_followed_and_broken_ones_are_missing)
{
    write_text(scratch_path("file"), "abc");
    assert_int_equal(symlink("file", scratch_path("link")), 0);
    assert_int_equal(symlink("nowhere", scratch_path("dangling")), 0);
    assert_int_equal(symlink("loop", scratch_path("loop")), 0);
    path_facts link = examine("link");
    assert_true(link.kind == PATH_FILE && link.size == 3 && link.inode == examine("file").inode);
    assert_int_equal(examine(".").kind, PATH_FOLDER);
    assert_int_equal(examine("dangling").kind, PATH_MISSING);
    assert_int_equal(examine("loop").kind, PATH_MISSING);
    assert_int_equal(examine("file/below").kind, PATH_MISSING);
    assert_fails(path_examine(scratch_path("%0300d", 0), &link, &err), VIT22_ERROR_IO, "too long");
}

TEST(joining_adds_a_slash_only_where_one_is_needed)
{
    const char *cases[][2] = {{"a", "a/b"}, {"a/", "a/b"}, {"/", "/b"}, {"", "b"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *path = path_join(cases[i][0], "b", &err);
        assert_ok(path);
        assert_string_equal(path, cases[i][1]);
        assert_string_equal(path_name(path), "b");
        mem_free(path);
    }
}

TEST(a_listing_is_in_natural_order_or_fails_whole)
{
    const char *expected[] = {".hidden", "2", "10", "a"};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        write_text(scratch_path("list/%s", expected[i]), "");
    text_list names;
    int64_t nth = 1;
    for (fault_arm(FAULT_ALLOCATION, nth); !folder_list(scratch_path("list"), &names, &err);) {
        assert_true(err.status == VIT22_ERROR_MEMORY && names.count == 0);
        fault_arm(FAULT_ALLOCATION, ++nth);
    }
    fault_arm(FAULT_ALLOCATION, 0);
    assert_int_equal(names.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_string_equal(names.items[i], expected[i]);
    text_list_free(&names);
    assert_fails(folder_list(scratch_path("absent"), &names, &err), VIT22_ERROR_IO, "absent: No such file");
}

TEST(a_folder_is_made_with_its_parents_unless_a_file_is_in_the_way)
{
    assert_ok(folder_make(scratch_path("x//y/z/"), &err) && folder_make(scratch_path("x/y"), &err));
    assert_true(path_is_folder(scratch_path("x/y/z")));
    write_text(scratch_path("x/file"), "");
    assert_fails(folder_make(scratch_path("x/file/y"), &err), VIT22_ERROR_IO, "x/file: a file has that name");
}

TEST(a_locked_folder_has_one_writer_and_no_lock_file)
{
    const char *path = scratch_path("run");
    assert_ok(folder_make(path, &err));
    for (int round = 0; round < 2; round++) {
        folder_lock *lock = folder_lock_take(path, &err);
        assert_ok(lock);
        assert_fails(folder_lock_take(path, &err), VIT22_ERROR_CONFLICT, "run is in use");
        text_list names;
        assert_ok(folder_list(path, &names, &err));
        assert_int_equal(names.count, 0);
        folder_lock_release(lock);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(links_are_followed_and_broken_ones_are_missing),
        cmocka_unit_test(joining_adds_a_slash_only_where_one_is_needed),
        cmocka_unit_test(a_listing_is_in_natural_order_or_fails_whole),
        cmocka_unit_test(a_folder_is_made_with_its_parents_unless_a_file_is_in_the_way),
        cmocka_unit_test(a_locked_folder_has_one_writer_and_no_lock_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
