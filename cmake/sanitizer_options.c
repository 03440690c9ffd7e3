/* Linked into every program of a sanitised build, so that it runs the same however it is started.
 *
 * intercept_tls_get_addr=0: LeakSanitizer up to LLVM 16 and GCC 13 misreads the dynamic thread-local storage that
 * some libraries use, and crashes at random on exit with "Tracer caught signal 11" (google/sanitizers issue 1322).
 * allocator_may_return_null=1: an impossible allocation fails, as it does in a normal build, and is reported.
 * called_from_lib:libgomp: OpenMP guards its own memory in ways that ThreadSanitizer cannot see. Tasks stay watched. */

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitiser chose the names */
__attribute__((visibility("default"))) const char *__asan_default_options(void);
__attribute__((visibility("default"))) const char *__tsan_default_options(void);
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void);

const char *__asan_default_options(void)
{
    return "intercept_tls_get_addr=0:allocator_may_return_null=1";
}

const char *__tsan_default_options(void)
{
    return "halt_on_error=1:atexit_sleep_ms=0:allocator_may_return_null=1";
}

const char *__tsan_default_suppressions(void)
{
    return "called_from_lib:libgomp.so\n";
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Open MPI unloads its plug-ins before leaks are counted, and theirs could then not be told from ours. */
__attribute__((visibility("default"))) int dlclose(void *library);

int dlclose(void *library)
{
    (void)library;
    return 0;
}
