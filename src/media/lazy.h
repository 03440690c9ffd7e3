/* The decoders' libraries that are loaded on first use, so that reading JPEG and PNG waits for none of them. */
#ifndef VIT22_MEDIA_LAZY_H
#define VIT22_MEDIA_LAZY_H

#include "base/error.h"
#include "base/library.h"

#ifdef __APPLE__
#define LAZY_FILE(name, major) "lib" name "." major ".dylib"
#else
#define LAZY_FILE(name, major) "lib" name ".so." major
#endif
/* The second is where the build found it, which the system may not search. */
#define LAZY_FILES(name, major) LAZY_FILE(name, major), LIBRARY_FOLDER "/" LAZY_FILE(name, major)

/* Inside the braces of a library_symbol, for a struct whose members are named after the functions. */
#define LAZY_SYMBOL(functions, name) #name, &(functions).name

typedef struct {
    const char *purpose, *packages; /* for the message: what it reads, and its names on Debian */
    const char *files[5];           /* the rest are NULL */
    const library_symbol *symbols;
    size_t count;
    void (*start)(void); /* optional: runs once, after loading */
    bool tried, loaded;
    char failure[256];
} lazy_library;

/* From any thread. A library that is missing is VIT22_ERROR_UNSUPPORTED. */
bool lazy_load(lazy_library *library, vit22_error *err);

#endif
