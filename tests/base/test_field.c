#include "support/test.h"

#include <math.h>
#include <string.h>

#include "base/field.h"

typedef struct {
    int64_t mlp_width, memory;
    double rate;
    bool bias;
    enum { POOL_MAP, POOL_TOKEN, POOL_AVG } pool;
    char name[FIELD_TEXT_SIZE];
} settings;

static const char *const pools[] = {"map", "token", "avg", NULL};
static const field table[] = {
    {"mlp-width", FIELD_INT, offsetof(settings, mlp_width), 1, 4096},
    {"memory", FIELD_BYTES, offsetof(settings, memory), 0, INFINITY},
    {"rate", FIELD_REAL, offsetof(settings, rate), 0, INFINITY},
    {"bias", FIELD_SWITCH, offsetof(settings, bias)},
    {"pool", FIELD_CHOICE, offsetof(settings, pool), .choices = pools},
    {"name", FIELD_TEXT, offsetof(settings, name)},
    {NULL},
};
static const settings sample = {256, 8000000000, 0.003, true, POOL_AVG, "a b"};

static bool set(settings *s, const char *name, const char *text)
{
    return field_set(field_find(table, name), s, text, &err);
}

TEST(dashes_and_underscores_find_the_same_field)
{
    assert_ptr_equal(field_find(table, "mlp_width"), table);
    assert_ptr_equal(field_find(table, "mlp-width"), table);
    assert_null(field_find(table, "mlp"));
    assert_null(field_find(table, "rates"));
}

TEST(every_type_reads_back_what_it_writes)
{
    const char *texts[] = {"256", "8G", "0.003", "on", "avg", "a b"};
    settings s = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        short_text space;
        assert_string_equal(field_get(&table[i], &sample, &space), texts[i]);
        assert_false(field_equal(&table[i], &s, &sample));
        assert_ok(field_set(&table[i], &s, texts[i], &err));
        assert_true(field_equal(&table[i], &s, &sample));
    }
    assert_true(s.mlp_width == 256 && s.memory == 8000000000 && s.rate == 0.003 && s.bias && s.pool == POOL_AVG);
}

TEST(a_copy_moves_one_field_alone)
{
    for (const field *copied = table; copied->name; copied++) {
        settings s = {0};
        field_copy(copied, &s, &sample);
        for (const field *f = table; f->name; f++)
            assert_int_equal(field_equal(f, &s, &sample), f == copied);
    }
}

TEST(a_bad_value_is_explained_and_changes_nothing)
{
    settings s = sample;
    assert_fails(set(&s, "mlp-width", "0"), VIT22_ERROR_USAGE,
                 "mlp-width must be a whole number from 1 to 4096, not '0'");
    assert_fails(set(&s, "mlp-width", "4097"), VIT22_ERROR_USAGE, "not '4097'");
    assert_fails(set(&s, "rate", "nan"), VIT22_ERROR_USAGE, "rate must be a number of at least 0, not 'nan'");
    assert_fails(set(&s, "memory", "lots"), VIT22_ERROR_USAGE, "a size such as 8G");
    assert_fails(set(&s, "bias", "maybe"), VIT22_ERROR_USAGE, "on or off");
    assert_fails(set(&s, "pool", "max"), VIT22_ERROR_USAGE, "pool must be map, token or avg, not 'max'");
    char long_name[FIELD_TEXT_SIZE + 1] = "";
    memset(long_name, 'x', FIELD_TEXT_SIZE);
    assert_fails(set(&s, "name", long_name), VIT22_ERROR_USAGE, "at most 4095 bytes");
    for (const field *f = table; f->name; f++)
        assert_true(field_equal(f, &s, &sample));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dashes_and_underscores_find_the_same_field),
        cmocka_unit_test(every_type_reads_back_what_it_writes),
        cmocka_unit_test(a_copy_moves_one_field_alone),
        cmocka_unit_test(a_bad_value_is_explained_and_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
