#include "format/safetensors.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/fault.h"
#include "base/path.h"
#include "format/safetensors_half.h"
#include "support/test.h"

static const safetensors_tensor tensors[] = {{"weight", 2, {2, 2}}, {"bias", 1, {2}}};
static const safetensors_note notes[] = {{"vit22", "{\"é\": 1}"}};
static const float values[] = {1, 2, 3, 4, 5, 6};

static safetensors_saver *begin(const char *path, bool checksum)
{
    return safetensors_save_begin(path, &(safetensors_contents){tensors, 2, notes, 1, checksum}, &err);
}

static bool save(const char *path, bool checksum, int piece)
{
    safetensors_saver *saver = begin(path, checksum);
    for (int first = 0; saver && first < 6; first += piece)
        if (!safetensors_save_write(saver, values + first, piece, &err)) {
            safetensors_save_abandon(saver);
            return false;
        }
    return saver && safetensors_save_commit(saver, &err);
}

static bool opens_and_verifies(const char *path)
{
    safetensors_reader *reader = safetensors_open(path, &err);
    bool ok = reader && safetensors_verify(reader, &err);
    safetensors_close(reader);
    return ok;
}

TEST(the_bytes_are_those_of_the_format)
{
    static const char header[] = "{\"__metadata__\": {\"vit22\": \"{\\\"é\\\": 1}\"}, "
                                 "\"weight\": {\"dtype\": \"F32\", \"shape\": [2, 2], \"data_offsets\": [0, 16]}, "
                                 "\"bias\": {\"dtype\": \"F32\", \"shape\": [2], \"data_offsets\": [16, 24]}}";
    uint64_t padded = (strlen(header) + 7) / 8 * 8;
    size_t size;
    assert_ok(save(scratch_path("plain"), false, 3));
    const char *bytes = read_file(scratch_path("plain"), &size);
    assert_int_equal(size, 8 + padded + sizeof values);
    assert_memory_equal(bytes, &padded, 8);
    assert_memory_equal(bytes + 8, header, strlen(header));
    assert_int_equal(strspn(bytes + 8 + strlen(header), " "), padded - strlen(header));
    assert_memory_equal(bytes + 8 + padded, values, sizeof values);
    assert_fails(opens_and_verifies(scratch_path("plain")), VIT22_ERROR_DAMAGED, "expected a checksum");
}

TEST(the_size_of_the_pieces_changes_nothing)
{
    size_t size, other_size;
    assert_ok(save(scratch_path("ones"), true, 1));
    assert_ok(save(scratch_path("whole"), true, 6));
    const char *ones = read_file(scratch_path("ones"), &size), *whole = read_file(scratch_path("whole"), &other_size);
    assert_int_equal(size, other_size);
    assert_memory_equal(ones, whole, size);
}

TEST(the_checksum_catches_a_change_to_any_byte)
{
    const char *path = scratch_path("checkpoint");
    size_t size;
    assert_ok(save(path, true, 2));
    assert_ok(opens_and_verifies(path));
    char *bytes = read_file(path, &size);
    for (size_t i = 0; i < size; i++) {
        bytes[i] ^= 1;
        write_file(path, bytes, size);
        assert_fails(opens_and_verifies(path), VIT22_ERROR_DAMAGED, "checkpoint");
        bytes[i] ^= 1;
    }
}

TEST(a_file_that_would_not_open_is_never_saved)
{
    const char *path = scratch_path("never");
    safetensors_saver *saver = begin(path, false);
    assert_ok(safetensors_save_write(saver, values, 5, &err));
    assert_fails(safetensors_save_commit(saver, &err), VIT22_ERROR_USAGE, "6 values, but 5");
    const safetensors_tensor twins[] = {tensors[0], tensors[0]};
    assert_fails(safetensors_save_begin(path, &(safetensors_contents){twins, 2}, &err), VIT22_ERROR_USAGE, "twice");
    assert_false(path_is_file(path));
}

/* Every pair of neighbours: each stays itself, the midpoint goes to the even one, and the rest to the nearer. */
static void check_rounding(uint16_t (*narrow)(float), float (*widen)(uint32_t), uint32_t infinity)
{
    for (uint32_t sign = 0; sign <= 0x8000; sign += 0x8000)
        for (uint32_t half = sign; half < sign + infinity; half++) {
            double low = widen(half), high = half + 1 < sign + infinity ? widen(half + 1) : 2 * low - widen(half - 1);
            float middle = (float)((low + high) / 2);
            assert_int_equal(narrow((float)low), half);
            assert_int_equal(narrow(nextafterf(middle, 0)), half);
            assert_int_equal(narrow(middle), half + half % 2);
            assert_int_equal(narrow(nextafterf(middle, 2 * middle)), half + 1);
        }
    assert_int_equal(narrow(INFINITY), infinity);
    assert_true(isnan(widen(narrow(float_of_bits(0x7F800001)))) && isnan(widen(narrow(float_of_bits(0xFFFFFFFF)))));
}

TEST(halves_round_to_nearest_and_ties_to_even)
{
    check_rounding(f16_of_float, float_of_f16, F16_INFINITY);
    check_rounding(bf16_of_float, float_of_bf16, BF16_INFINITY);
}

static bool save_as(const char *path, safetensors_type type, const float *numbers, int64_t count)
{
    safetensors_tensor t = {"numbers", 1, {count}};
    safetensors_saver *saver = safetensors_save_begin(path, &(safetensors_contents){&t, 1, NULL, 0, true, type}, &err);
    assert_ok(saver);
    if (safetensors_save_write(saver, numbers, count, &err))
        return safetensors_save_commit(saver, &err);
    safetensors_save_abandon(saver);
    return false;
}

TEST(a_file_of_halves_reads_back)
{
    enum { COUNT = 40001 };
    static float numbers[COUNT], back[COUNT];
    for (int i = 0; i < COUNT; i++)
        numbers[i] = (float)(i % 251 - 125) / 8;
    for (safetensors_type type = SAFETENSORS_BF16; type <= SAFETENSORS_F16; type++) {
        const char *path = scratch_path("halves");
        assert_ok(save_as(path, type, numbers, COUNT));
        assert_contains(read_file(path, NULL) + 8, type == SAFETENSORS_F16 ? "\"F16\"" : "\"BF16\"");
        safetensors_reader *reader = safetensors_open(path, &err);
        assert_ok(reader && safetensors_verify(reader, &err));
        assert_ok(safetensors_read(reader, safetensors_at(reader, 0), 0, COUNT, back, &err));
        assert_memory_equal(back, numbers, sizeof numbers);
        safetensors_close(reader);
    }
}

TEST(a_value_too_large_for_its_type_is_refused)
{
    const char *path = scratch_path("large");
    assert_fails(save_as(path, SAFETENSORS_F16, (float[]){1, -65520}, 2), VIT22_ERROR_UNSUPPORTED, "use bf16");
    assert_fails(save_as(path, SAFETENSORS_BF16, (float[]){FLT_MAX}, 1), VIT22_ERROR_UNSUPPORTED, "use f32");
    assert_false(path_is_file(path));
    assert_ok(save_as(path, SAFETENSORS_F16, (float[]){65519}, 1));
    assert_ok(save_as(path, SAFETENSORS_BF16, (float[]){-65520}, 1));
}

static void assert_only_file(const char *folder, const char *path, const char *content)
{
    text_list names = {0};
    assert_ok(folder_list(folder, &names, &err));
    assert_int_equal(names.count, 1);
    assert_string_equal(read_file(path, NULL), content);
    text_list_free(&names);
}

TEST(a_failed_allocation_or_write_keeps_the_old_file)
{
    const char *path = scratch_path("run/model");
    for (fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++) {
        write_text(path, "old");
        int64_t nth = 1;
        for (fault_arm(kind, nth); !save(path, true, 3); fault_arm(kind, ++nth)) {
            assert_int_equal(err.status, kind == FAULT_WRITE ? VIT22_ERROR_IO : VIT22_ERROR_MEMORY);
            assert_only_file(scratch_path("run"), path, "old");
        }
        assert_true(nth > 3 && fault_pending(kind));
        fault_arm(kind, 0);
        assert_ok(opens_and_verifies(path));
    }
}

TEST(a_failed_allocation_while_reading_is_a_clean_error)
{
    const char *path = scratch_path("model");
    assert_ok(save(path, true, 6));
    int64_t nth = 1;
    for (fault_arm(FAULT_ALLOCATION, nth); !opens_and_verifies(path); fault_arm(FAULT_ALLOCATION, ++nth))
        assert_int_equal(err.status, VIT22_ERROR_MEMORY);
    assert_true(nth > 3 && fault_pending(FAULT_ALLOCATION));
    fault_arm(FAULT_ALLOCATION, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bytes_are_those_of_the_format),
        cmocka_unit_test(the_size_of_the_pieces_changes_nothing),
        cmocka_unit_test(the_checksum_catches_a_change_to_any_byte),
        cmocka_unit_test(a_file_that_would_not_open_is_never_saved),
        cmocka_unit_test(halves_round_to_nearest_and_ties_to_even),
        cmocka_unit_test(a_file_of_halves_reads_back),
        cmocka_unit_test(a_value_too_large_for_its_type_is_refused),
        cmocka_unit_test(a_failed_allocation_or_write_keeps_the_old_file),
        cmocka_unit_test(a_failed_allocation_while_reading_is_a_clean_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
