#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/fault.h"
#include "base/text.h"

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

/* The bytes to ask the system for, which are never 0. */
static bool total_bytes(size_t count, size_t size, size_t *bytes, vit22_error *err)
{
    if (__builtin_mul_overflow(count, size, bytes) || *bytes > PTRDIFF_MAX)
        return FAIL(err, VIT22_ERROR_MEMORY, "out of memory: cannot allocate %zu items of %zu bytes", count, size);
    if (*bytes == 0)
        *bytes = 1;
    return true;
}

static void *out_of_memory(size_t bytes, vit22_error *err)
{
    error_set(err, VIT22_ERROR_MEMORY, "out of memory: cannot allocate %s", text_of_bytes((int64_t)bytes).text);
    return NULL;
}

void *mem_alloc(size_t count, size_t size, vit22_error *err)
{
    size_t bytes;
    if (!total_bytes(count, size, &bytes, err))
        return NULL;
    void *block = fault_strikes(FAULT_ALLOCATION) ? NULL : calloc(1, bytes);
    return block ? block : out_of_memory(bytes, err);
}

/* Prepares whole huge pages, and returns how many bytes of them read as zeros without having been written. */
static size_t advise(void *block, size_t bytes)
{
#ifdef __linux__
    /* Before the first touch, which is when a page's size is decided. */
    madvise(block, bytes, MADV_HUGEPAGE);
    /* Linux drops the pages, and gives zeroed ones to the threads that come to use them. */
    return madvise(block, bytes, MADV_DONTNEED) == 0 ? bytes : 0;
#else
    (void)block, (void)bytes;
    return 0;
#endif
}

void *mem_alloc_aligned(size_t count, size_t size, vit22_error *err)
{
    size_t bytes;
    if (!total_bytes(count, size, &bytes, err))
        return NULL;
    bool large = bytes >= HUGE_PAGE;
    void *block;
    if (fault_strikes(FAULT_ALLOCATION) || posix_memalign(&block, large ? HUGE_PAGE : CACHE_LINE, bytes) != 0)
        return out_of_memory(bytes, err);
    size_t zeroed = large ? advise(block, bytes - bytes % HUGE_PAGE) : 0;
    memset((char *)block + zeroed, 0, bytes - zeroed);
    return block;
}

bool mem_grow(void *array_address, size_t *capacity, size_t needed, size_t size, vit22_error *err)
{
    if (needed <= *capacity)
        return true;
    size_t count = needed > 2 * *capacity ? needed : 2 * *capacity;
    size_t bytes;
    if (!total_bytes(count, size, &bytes, err))
        return false;
    void *array; /* copied out and back, because the caller's pointer has another type */
    memcpy(&array, array_address, sizeof array);
    array = fault_strikes(FAULT_ALLOCATION) ? NULL : realloc(array, bytes);
    if (!array) {
        out_of_memory(bytes, err);
        return false;
    }
    memcpy(array_address, &array, sizeof array);
    *capacity = count;
    return true;
}

void mem_free(void *block)
{
    free(block);
}
