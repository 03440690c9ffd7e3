/* What every test includes: cmocka, and checks that a NaN cannot pass. */
#ifndef VIT22_TESTS_TEST_H
#define VIT22_TESTS_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "vit22.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Pass `&err` to the call under test. */
extern vit22_error err;

/* For internal functions, which return true or a pointer when they succeed. */
#define assert_ok(call) ((call) ? (void)0 : fail_here(__FILE__, __LINE__, "%s: %s", #call, err.message))
/* The call must fail with this status, and with a message that holds `words`. */
#define assert_fails(call, status, words) check_failure(!(call), status, words, __FILE__, __LINE__)
#define assert_contains(text, words) check_contains(text, words, __FILE__, __LINE__)
#define assert_near(got, want, tolerance) check_near(got, want, tolerance, __FILE__, __LINE__)

_Noreturn void fail_here(const char *file, int line, const char *format, ...) __attribute__((format(printf, 3, 4)));
void check_failure(bool failed, vit22_status status, const char *words, const char *file, int line);
void check_contains(const char *text, const char *words, const char *file, int line);
void check_near(double got, double want, double tolerance, const char *file, int line);

int count_matches(const char *text, const char *words);

/* A path in a folder of this test program's own, which goes, with the strings, when the program ends. */
const char *scratch_path(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Makes missing folders on the way. */
void write_file(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);
/* Ends with a zero byte, and lives until the program ends. `size` may be NULL. */
char *read_file(const char *path, size_t *size);

#endif
