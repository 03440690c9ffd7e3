#include "support/test.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"

static size_t count_entries(const char *folder)
{
    text_list names;
    assert_ok(folder_list(folder, &names, &err));
    size_t count = names.count;
    text_list_free(&names);
    return count;
}

TEST(a_file_is_read_up_to_its_limit)
{
    const char *path = scratch_path("five");
    write_text(path, "12345");
    file_content content;
    assert_ok(file_read(path, 5, &content, &err));
    assert_int_equal(content.size, 5);
    assert_string_equal((char *)content.bytes, "12345");
    mem_free(content.bytes);
    assert_fails(file_read(path, 4, &content, &err), VIT22_ERROR_DAMAGED, "five: too large");
}

TEST(what_is_not_a_regular_file_is_refused_without_waiting)
{
    const char *pipe = scratch_path("pipe");
    assert_int_equal(mkfifo(pipe, 0600), 0);
    assert_fails(file_open(pipe, &err), VIT22_ERROR_DAMAGED, "pipe: expected a regular file");
    assert_fails(file_open(scratch_path("."), &err), VIT22_ERROR_DAMAGED, "found a folder");
    assert_fails(file_open(scratch_path("absent"), &err), VIT22_ERROR_IO, "absent: No such file");
    assert_fails(file_save(pipe, "x", 1, &err), VIT22_ERROR_IO, "not a regular file");
    assert_fails(file_log_open(pipe, 0, &err), VIT22_ERROR_IO, "not a regular file");
    assert_fails(file_save(scratch_path("absent/file"), "x", 1, &err), VIT22_ERROR_IO, "absent/file: No such file");
}

TEST(pieces_are_read_beyond_4_gib_but_not_beyond_the_end)
{
    const char *path = scratch_path("sparse");
    const int64_t far = 5LL << 30;
    file_saver *saver = file_save_begin(path, &err);
    assert_ok(saver && file_save_rewrite(saver, far, "tail", 4, &err) && file_save_commit(saver, &err));

    file_reader *reader = file_open(path, &err);
    assert_ok(reader);
    assert_int_equal(file_size(reader), far + 4);
    char bytes[5] = "";
    assert_ok(file_read_at(reader, far, bytes, 4, &err));
    assert_string_equal(bytes, "tail");
    assert_fails(file_read_at(reader, far, bytes, 5, &err), VIT22_ERROR_DAMAGED, "sparse: cut short");
    assert_fails(file_read_at(reader, -1, bytes, 1, &err), VIT22_ERROR_DAMAGED, "cut short");
    assert_fails(file_read_at(reader, 1, bytes, SIZE_MAX, &err), VIT22_ERROR_DAMAGED, "cut short");
    file_close(reader);
}

TEST(a_save_appears_only_when_it_is_committed)
{
    const char *path = scratch_path("commit/model");
    write_text(path, "old");
    file_saver *saver = file_save_begin(path, &err);
    assert_ok(saver && file_save_write(saver, "....body", 8, &err));
    assert_ok(file_save_rewrite(saver, 0, "head", 4, &err) && file_save_write(saver, "!", 1, &err));
    assert_string_equal(read_file(path, NULL), "old");
    assert_ok(file_save_commit(saver, &err));
    assert_string_equal(read_file(path, NULL), "headbody!");
    assert_int_equal(count_entries(scratch_path("commit")), 1);
}

TEST(a_save_that_fails_at_any_call_leaves_the_old_file_and_nothing_else)
{
    const char *path = scratch_path("failing/model");
    for (fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++) {
        write_text(path, "old");
        int64_t nth = 1;
        for (fault_arm(kind, nth); !file_save(path, "new", 3, &err); fault_arm(kind, ++nth)) {
            assert_false(fault_pending(kind));
            assert_contains(err.message, kind == FAULT_WRITE ? "model: No space left" : "out of memory");
            assert_string_equal(read_file(path, NULL), "old");
            assert_int_equal(count_entries(scratch_path("failing")), 1);
        }
        assert_true(nth > 2 && fault_pending(kind));
        fault_arm(kind, 0);
        assert_string_equal(read_file(path, NULL), "new");
    }
}

TEST(a_write_that_the_system_cuts_short_leaves_the_old_file)
{
    const char *path = scratch_path("short/model");
    write_text(path, "old");
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max}), 0);
    bool saved = file_save(path, "too long", 8, &err);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_fails(saved, VIT22_ERROR_IO, "model: File too large");
    assert_string_equal(read_file(path, NULL), "old");
}

TEST(a_killed_save_leaves_the_old_file_and_its_litter_can_be_removed)
{
    const char *folder = scratch_path("killed"), *path = scratch_path("killed/model");
    write_text(path, "old");
    write_text(scratch_path("killed/.hidden"), "the user's");
    pid_t child = fork();
    if (child == 0) {
        file_saver *saver = file_save_begin(path, &err);
        if (saver)
            file_save_write(saver, "ne", 2, &err);
        raise(SIGKILL);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_int_equal(count_entries(folder), 3);
    file_remove_abandoned(folder);
    assert_int_equal(count_entries(folder), 2);
    assert_string_equal(read_file(path, NULL), "old");
    assert_true(path_is_file(scratch_path("killed/.hidden")));
}

TEST(two_saves_can_share_a_folder)
{
    file_saver *first = file_save_begin(scratch_path("first"), &err);
    assert_ok(first && file_save_write(first, "1", 1, &err));
    assert_ok(file_save(scratch_path("second"), "2", 1, &err) && file_save_commit(first, &err));
    assert_string_equal(read_file(scratch_path("first"), NULL), "1");
    assert_string_equal(read_file(scratch_path("second"), NULL), "2");
}

static void append_after(const char *path, int64_t keep, const char *line, int64_t size)
{
    file_log *log = file_log_open(path, keep, &err);
    assert_ok(log && file_log_append(log, line, 2, &err) && file_log_sync(log, &err));
    assert_int_equal(file_log_size(log), size);
    file_log_close(log);
}

TEST(a_log_is_cut_back_but_never_stretched)
{
    const char *path = scratch_path("log");
    append_after(path, 0, "1\n", 2);
    append_after(path, 2, "x\n", 4);
    append_after(path, 2, "2\n", 4);
    append_after(path, 100, "3\n", 6);
    assert_string_equal(read_file(path, NULL), "1\n2\n3\n");
    assert_ok(file_remove(path, &err) && file_remove(path, &err));
    assert_false(path_is_file(path));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_read_up_to_its_limit),
        cmocka_unit_test(what_is_not_a_regular_file_is_refused_without_waiting),
        cmocka_unit_test(pieces_are_read_beyond_4_gib_but_not_beyond_the_end),
        cmocka_unit_test(a_save_appears_only_when_it_is_committed),
        cmocka_unit_test(a_save_that_fails_at_any_call_leaves_the_old_file_and_nothing_else),
        cmocka_unit_test(a_write_that_the_system_cuts_short_leaves_the_old_file),
        cmocka_unit_test(a_killed_save_leaves_the_old_file_and_its_litter_can_be_removed),
        cmocka_unit_test(two_saves_can_share_a_folder),
        cmocka_unit_test(a_log_is_cut_back_but_never_stretched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
