/* What the header and the shared library promise, as the usual tools see them. */
#include <stdlib.h>

#include "support/test.h"

static bool succeeds(const char *script)
{
    return system(script) == 0; // NOLINT(cert-env33-c): the scripts are constants
}

/* Puts the header's opening example into a function, and compiles that. */
#define COMPILE_EXAMPLE(compiler)                                                                                      \
    "example=$(sed -n 's/^ \\*     //p' \"$VIT22_SOURCE/include/vit22.h\") && test -n \"$example\" && "                \
    "printf '#include \"vit22.h\"\\n#include <stdio.h>\\nint main(void) {\\n%s\\n}\\n' \"$example\" | " compiler       \
    " -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I\"$VIT22_SOURCE/include\" -"

TEST(the_header_and_its_example_compile_as_c99)
{
    if (!succeeds("command -v cc >/dev/null"))
        skip();
    assert_true(succeeds(COMPILE_EXAMPLE("cc -x c -std=c99")));
}

TEST(the_header_and_its_example_compile_as_cpp)
{
    if (!succeeds("command -v c++ >/dev/null"))
        skip();
    assert_true(succeeds(COMPILE_EXAMPLE("c++ -x c++ -std=c++11")));
}

#ifdef __APPLE__
#define LIST_EXPORTS "nm -gU \"$VIT22_BUILD/libvit22.dylib\" | sed -n 's/.* [TDSB] _//p'"
#else
#define LIST_EXPORTS "nm -D --defined-only \"$VIT22_BUILD/libvit22.so\" | sed -n 's/.* [TDRB] \\([^_]\\)/\\1/p'"
#endif

TEST(the_shared_library_exports_the_listed_symbols_and_no_others)
{
    if (!succeeds("command -v nm >/dev/null"))
        skip();
    assert_true(succeeds(LIST_EXPORTS " | LC_ALL=C sort | diff - \"$VIT22_SOURCE/src/api/exports.txt\""));
}

TEST(the_manual_names_every_function)
{
    assert_true(succeeds("cd \"$VIT22_SOURCE\" && while read -r name; do "
                         "grep -qw \"$name\" docs/c-api.md || { echo \"missing: $name\"; exit 1; }; "
                         "done <src/api/exports.txt"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_header_and_its_example_compile_as_c99),
        cmocka_unit_test(the_header_and_its_example_compile_as_cpp),
        cmocka_unit_test(the_shared_library_exports_the_listed_symbols_and_no_others),
        cmocka_unit_test(the_manual_names_every_function),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
