/* The arithmetic of resizing: weighted sums of lines of bytes, in Pillow's fixed point. */
#ifndef VIT22_MEDIA_BLEND_H
#define VIT22_MEDIA_BLEND_H

#include <stdint.h>

/* Lines are blended BLEND_LANES bytes at a time, and a shorter line one byte at a time. */
enum { BLEND_WEIGHT_BITS = 22, BLEND_LANES = 32 };

/* The source lines that make one output line. */
typedef struct {
    int64_t first, count;
    const int32_t *weights;
} blend_window;

/* Output line i is the blend of windows[i]. Lines have `bytes` bytes. Those of `in` are `stride` apart and start with
 * windows[0].first; those of `out` have no gaps. */
void blend_lines(const blend_window *windows, int64_t count, const uint8_t *in, int64_t stride, int64_t bytes,
                 uint8_t *out);

#endif
