#include "media/lazy.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static void try_to_load(lazy_library *library)
{
    library->tried = true;
    library->loaded = library_load(library->files, library->symbols, library->count);
    if (!library->loaded) {
        const char *reason = dlerror();
        snprintf(library->failure, sizeof library->failure, "%s", reason ? reason : "it cannot be loaded");
    } else if (library->start) {
        library->start();
    }
}

bool lazy_load(lazy_library *library, vit22_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!library->tried)
        try_to_load(library);
    pthread_mutex_unlock(&lock);
    return library->loaded || FAIL(err, VIT22_ERROR_UNSUPPORTED, "reading %s needs %s; install it (on Debian, %s): %s",
                                   library->purpose, library->files[0], library->packages, library->failure);
}
