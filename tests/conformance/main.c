/* conformance SET [integers]: holds one kernel set to the reference back end, or "ref" to finite differences. Sets that
 * share their float kernels with another need only their integers checked. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "harness.h"

enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77 };

static void check_floats(suite *s)
{
    compare_products(s);
    compare_norms(s);
    compare_attention(s);
    compare_elementwise(s);
    check_batch_independence(s);
}

int main(int argc, char **argv)
{
    bool floats = argc == 2;
    if (!floats && (argc != 3 || strcmp(argv[2], "integers") != 0)) {
        fprintf(stderr, "usage: conformance ref|scalar|avx2|avx2vnni|avx512|avx512vnni|neon|neondot [integers]\n");
        return EXIT_USAGE;
    }
    suite s = {argv[1]};
    vit22_error err;
    if (strcmp(s.name, "ref") == 0) {
        check_finite_differences(&s);
    } else if (backend_cpu_isa(s.name, &err)) {
        if (floats)
            check_floats(&s);
        compare_integer_products(&s);
        check_integer_batch_independence(&s);
    } else {
        bool skipped = err.status == VIT22_ERROR_UNSUPPORTED;
        printf("%s: %s\n", skipped ? "skipped" : "conformance", err.message);
        return skipped ? EXIT_SKIPPED : EXIT_USAGE;
    }
    check_known_values(&s);
    check_integers(&s);
    suite_close(&s);
    printf("%s: %" PRId64 " checks, %" PRId64 " failed\n", s.name, s.checks, s.failures);
    return s.failures > 0;
}
