/* conformance SET: holds one kernel set to the reference back end, or "ref" to finite differences. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "harness.h"

enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77 };

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: conformance ref|scalar|avx2|avx512|neon\n");
        return EXIT_USAGE;
    }
    suite s = {argv[1]};
    vit22_error err;
    if (strcmp(s.name, "ref") == 0) {
        check_finite_differences(&s);
    } else if (backend_cpu_isa(s.name, &err)) {
        compare_products(&s);
        compare_norms(&s);
        compare_attention(&s);
        compare_elementwise(&s);
        check_batch_independence(&s);
    } else {
        bool skipped = err.status == VIT22_ERROR_UNSUPPORTED;
        printf("%s: %s\n", skipped ? "skipped" : "conformance", err.message);
        return skipped ? EXIT_SKIPPED : EXIT_USAGE;
    }
    check_known_values(&s);
    suite_close(&s);
    printf("%s: %" PRId64 " checks, %" PRId64 " failed\n", s.name, s.checks, s.failures);
    return s.failures > 0;
}
