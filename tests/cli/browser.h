/* Opening a page in headless Chromium. */
#ifndef VIT22_TESTS_CLI_BROWSER_H
#define VIT22_TESTS_CLI_BROWSER_H

#include <stdint.h>

enum { WINDOW_WIDTH = 1400, WINDOW_HEIGHT = 1600 };

/* Both last until the program ends; the pixels, until the next call. */
typedef struct {
    const char *dom;       /* as the browser parsed it */
    const uint8_t *pixels; /* [WINDOW_HEIGHT, WINDOW_WIDTH, 3] */
} rendering;

/* Where there is no Chromium, the test program ends here as skipped. */
rendering browser_render(const char *path);
/* How many pixels are of this 0xRRGGBB, or very near it. */
int count_pixels(rendering r, unsigned colour);

#endif
