#include "import/hub_curl.h"

#include <pthread.h>

#include "base/library.h"

static curl_functions curl;
static bool loaded;

static const library_symbol symbols[] = {
    {"curl_global_init", &curl.global_init},
    {"curl_free", &curl.free},
    {"curl_easy_init", &curl.easy_init},
    {"curl_easy_setopt", &curl.easy_setopt},
    {"curl_easy_strerror", &curl.easy_strerror},
    {"curl_easy_cleanup", &curl.easy_cleanup},
    {"curl_multi_init", &curl.multi_init},
    {"curl_multi_add_handle", &curl.multi_add_handle},
    {"curl_multi_perform", &curl.multi_perform},
    {"curl_multi_poll", &curl.multi_poll},
    {"curl_multi_info_read", &curl.multi_info_read},
    {"curl_multi_remove_handle", &curl.multi_remove_handle},
    {"curl_multi_cleanup", &curl.multi_cleanup},
    {"curl_url", &curl.url},
    {"curl_url_set", &curl.url_set},
    {"curl_url_get", &curl.url_get},
    {"curl_url_cleanup", &curl.url_cleanup},
};

static void load(void)
{
    static const char *const files[] = {"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl.4.dylib", NULL};
    loaded = library_load(files, symbols, COUNT_OF(symbols)) && curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

const curl_functions *hub_curl_load(vit22_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!loaded)
        error_set(err, VIT22_ERROR_UNSUPPORTED,
                  "downloading needs libcurl 7.66 or later; install it (on Debian, libcurl4)");
    return loaded ? &curl : NULL;
}
