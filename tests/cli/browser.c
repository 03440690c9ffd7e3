#include "browser.h"

#include <png.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "program.h"

enum { TEXT_SIZE = 4096, PATIENCE_SECONDS = 300, COLOUR_TOLERANCE = 8 };

/* A snap is passed over: it has a /tmp of its own, and could not see the page. */
static const char *find_chromium(void)
{
    static char path[TEXT_SIZE];
    const char *folders = getenv("PATH");
    while (folders && *folders) {
        size_t length = strcspn(folders, ":");
        snprintf(path, sizeof path, "%.*s/chromium", (int)length, folders);
        if (strncmp(path, "/snap/", strlen("/snap/")) != 0 && access(path, X_OK) == 0)
            return path;
        folders += length + (folders[length] == ':');
    }
    return NULL;
}

/* The browser has a home of its own, resolves no host and joins no desktop bus. Its sandbox cannot start as root. */
_Noreturn static void become_browser(const char *program, const char *page)
{
    char profile[TEXT_SIZE], screenshot[TEXT_SIZE], window[64], url[TEXT_SIZE];
    snprintf(profile, sizeof profile, "--user-data-dir=%s", scratch_path("browser/profile"));
    snprintf(screenshot, sizeof screenshot, "--screenshot=%s", scratch_path("browser/screenshot.png"));
    snprintf(window, sizeof window, "--window-size=%d,%d", WINDOW_WIDTH, WINDOW_HEIGHT);
    snprintf(url, sizeof url, "file://%s", page);
    setenv("HOME", scratch_path("browser"), 1);
    unsetenv("XDG_CONFIG_HOME");
    unsetenv("XDG_CACHE_HOME");
    setenv("DBUS_SESSION_BUS_ADDRESS", "disabled:", 1);
    setenv("DBUS_SYSTEM_BUS_ADDRESS", "disabled:", 1);
    if (setpgid(0, 0) == 0 && freopen(scratch_path("browser/dom.html"), "w", stdout) &&
        freopen(scratch_path("browser/log"), "w", stderr))
        execl(program, program, "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
              "--no-first-run", "--disable-extensions", "--disable-sync", "--disable-background-networking",
              "--disable-component-update", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
              "--password-store=basic", "--force-color-profile=srgb", "--force-device-scale-factor=1",
              "--hide-scrollbars", profile, window, screenshot, "--dump-dom", url, (char *)NULL);
    _exit(127);
}

static void run_browser(const char *program, const char *page)
{
    write_text(scratch_path("browser/log"), "");
    remove(scratch_path("browser/screenshot.png"));
    fflush(NULL);
    child browser = {.pid = fork()};
    assert_true(browser.pid >= 0);
    if (browser.pid == 0)
        become_browser(program, page);
    for (int tenths = 0; tenths < 10 * PATIENCE_SECONDS && !has_ended(browser); tenths++)
        pause_microseconds(100000);
    kill(-browser.pid, SIGKILL); /* its helpers, and itself if it has hung */
    int status = 0;
    assert_int_equal(waitpid(browser.pid, &status, 0), browser.pid);
    if (status != 0)
        fail_here(__FILE__, __LINE__, "Chromium failed or hung, with wait status %d: %s", status,
                  read_file(scratch_path("browser/log"), NULL));
}

static const uint8_t *read_screenshot(void)
{
    static uint8_t pixels[WINDOW_HEIGHT * WINDOW_WIDTH * 3];
    png_image png = {.version = PNG_IMAGE_VERSION};
    assert_true(png_image_begin_read_from_file(&png, scratch_path("browser/screenshot.png")));
    assert_int_equal(png.width, WINDOW_WIDTH);
    assert_int_equal(png.height, WINDOW_HEIGHT);
    png.format = PNG_FORMAT_RGB;
    assert_true(png_image_finish_read(&png, NULL, pixels, 0, NULL));
    return pixels;
}

rendering browser_render(const char *path)
{
    const char *program = find_chromium();
    if (!program) {
        print_message("skipped: there is no chromium on the PATH\n");
        exit(77);
    }
    run_browser(program, path);
    return (rendering){read_file(scratch_path("browser/dom.html"), NULL), read_screenshot()};
}

static bool is_near(uint8_t value, unsigned wanted)
{
    return abs(value - (int)(wanted & 0xff)) <= COLOUR_TOLERANCE;
}

int count_pixels(rendering r, unsigned colour)
{
    int count = 0;
    for (const uint8_t *rgb = r.pixels; rgb < r.pixels + WINDOW_HEIGHT * WINDOW_WIDTH * 3; rgb += 3)
        count += is_near(rgb[0], colour >> 16) && is_near(rgb[1], colour >> 8) && is_near(rgb[2], colour);
    return count;
}
