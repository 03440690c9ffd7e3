/* Linked into every program of a sanitised build, so that it runs the same however it is started.
 *
 * intercept_tls_get_addr=0: LeakSanitizer up to LLVM 16 and GCC 13 misreads the dynamic thread-local storage that
 * some libraries use, and crashes at random on exit with "Tracer caught signal 11" (google/sanitizers issue 1322).
 * allocator_may_return_null=1: an impossible allocation fails, as it does in a normal build, and is reported. */

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitiser chose the name */
__attribute__((visibility("default"))) const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
    return "intercept_tls_get_addr=0:allocator_may_return_null=1";
}
/* NOLINTEND(bugprone-reserved-identifier) */
