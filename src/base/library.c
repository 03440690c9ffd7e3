#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

static bool find_symbols(void *library, const library_symbol *symbols, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function)
            return false;
        memcpy(symbols[i].pointer, &function, sizeof function);
    }
    return true;
}

bool library_load(const char *const *files, const library_symbol *symbols, size_t count)
{
    for (; *files; files++) {
        void *library = dlopen(*files, RTLD_NOW | RTLD_LOCAL);
        if (library && find_symbols(library, symbols, count))
            return true;
    }
    return false;
}
