/* A run's report.html, as a browser shows it. */
#include <string.h>

#include "browser.h"
#include "program.h"

static void assert_whole_report(const char *dom)
{
    static const char *const parts[] = {
        "<b>Finished.</b>",
        "<b>Verdict: healthy.</b>",
        "<dt>lr</dt><dd>0.001</dd>",
        ">validation accuracy (%)</text>",
        "<figcaption>Training loss",
        "<figcaption>Learning rate",
        "<figcaption>Largest attention logit",
        "<figcaption>Attention entropy",
        "<figcaption>Gradient by layer",
        "<figcaption>Gradient of the query",
        ">images per second</text>",
        ">MFU (% of peak)</text>",
    };
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        assert_contains(dom, parts[i]);
    assert_int_equal(count_matches(dom, "</figure>"), 9);
    assert_int_equal(count_matches(dom, ">step</text>"), 9);
    assert_int_equal(count_matches(dom, "</svg>layer 2</li>"), 4);
    assert_null(strstr(dom, "No data"));
}

static void assert_self_contained(const char *dom)
{
    static const char *const never[] = {"<script", "<link", "src=", "href=", "url(", "@import", "\"refresh\""};
    for (size_t i = 0; i < sizeof never / sizeof *never; i++)
        assert_int_equal(count_matches(dom, never[i]), 0);
}

/* A layer's four legend entries have about 200 pixels of its colour, so the rest must be lines. */
static void assert_lines_are_painted(rendering page)
{
    static const unsigned layer_colours[] = {0x0072b2, 0xe69f00, 0x009e73}, unused_colour = 0xcc79a7;
    for (size_t i = 0; i < 3; i++)
        assert_in_range(count_pixels(page, layer_colours[i]), 400, 20000);
    assert_in_range(count_pixels(page, unused_colour), 0, 50);
}

TEST(a_browser_shows_a_runs_plots_and_its_name_as_text)
{
    const char *run = scratch_path("<q>caf\xe9 & co"), *copy = scratch_path("report.html");
    assert_status(VIT22("train", photos(), "-o", run, "--width", "16", "--depth", "3", "--heads", "2", "--mlp-width",
                        "32", "--patch", "4", "--image-size", "8", "--batch", "16", "--lr", "0.001", "--steps", "60",
                        "--log-every", "2", "--eval-every", "20", "--threads", "1"),
                  0);
    write_text(copy, read_file(scratch_path("<q>caf\xe9 & co/report.html"), NULL)); /* it needs nothing beside it */

    rendering page = browser_render(copy);
    assert_contains(page.dom, "&lt;q&gt;caf\xef\xbf\xbd &amp; co</h1>");
    assert_whole_report(page.dom);
    assert_self_contained(page.dom);
    assert_lines_are_painted(page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_browser_shows_a_runs_plots_and_its_name_as_text)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
