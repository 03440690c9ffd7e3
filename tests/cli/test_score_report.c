/* The page of `eval --report`, as a browser shows it. */
#include "browser.h"
#include "program.h"

enum { SIDE = 8, RED = 0xe01030, MISLABELLED = 2 };

static void add_image(const char *name, int index, unsigned colour)
{
    uint8_t pixels[SIDE * SIDE * 3];
    for (int i = 0; i < SIDE * SIDE * 3; i++)
        pixels[i] = (uint8_t)(colour >> (16 - 8 * (i % 3)));
    fixture_png(scratch_path("data/%s/<u>%d.png", name, index), pixels, SIDE, SIDE, 3);
}

/* Red images and green ones, with a few red ones among the green. */
static const char *coloured_data(void)
{
    for (int i = 0; i < 8; i++) {
        add_image("<i>red & \"warm\"", i, RED + (unsigned)i);
        add_image("=緑", i, (i < MISLABELLED ? RED : 0x10c040) + (unsigned)i);
    }
    return scratch_path("data");
}

static void assert_whole_report(const char *dom)
{
    static const char *const parts[] = {
        "<b>Not a fair test:</b>",
        "<dt>accuracy</dt><dd>87.50%</dd>",
        "ECE, 15 bins of equal width",
        ">accuracy (%)</text>",
        ">images</text>",
        ">images answered (%)</text>",
        ">accuracy on those (%)</text>",
        ">true class</text>",
        ">predicted class</text>",
        "=緑 → &lt;i&gt;red &amp; \"warm\": 2 of 8 (25.0%)",
        "<div>predicted: &lt;i&gt;red &amp; \"warm\" (",
        "<small>=緑/&lt;u&gt;1.png</small>",
        "<td class=\"number\">8</td><td class=\"number\">75.00%</td><td class=\"number\">100.00%</td>",
    };
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        assert_contains(dom, parts[i]);
    assert_int_equal(count_matches(dom, ">confidence (%)</text>"), 2);
    assert_int_equal(count_matches(dom, "</svg>before temperature</li>"), 2);
    assert_int_equal(count_matches(dom, "</svg>after temperature</li>"), 2);
}

static void assert_self_contained(const char *dom)
{
    static const char *const never[] = {"<script", "<link", "href=", "url(", "@import", "</i>", "</u>", "No data"};
    for (size_t i = 0; i < sizeof never / sizeof *never; i++)
        assert_int_equal(count_matches(dom, never[i]), 0);
    assert_int_equal(count_matches(dom, "src="), MISLABELLED);
    assert_int_equal(count_matches(dom, "src=\"data:image/png;base64,"), MISLABELLED);
}

TEST(a_browser_shows_the_plots_the_mistakes_and_names_as_text)
{
    const char *data = coloured_data(), *run = scratch_path("run"), *model = scratch_path("model.safetensors");
    assert_status(VIT22("train", data, "-o", run, SMALL_RUN, "--steps", "40"), 0);
    assert_status(VIT22("calibrate", "-m", run, data, "-o", model), 0);
    assert_status(VIT22("eval", "-m", model, data, "--report", scratch_path("scores.html")), 0);

    rendering page = browser_render(scratch_path("scores.html"));
    assert_whole_report(page.dom);
    assert_self_contained(page.dom);
    assert_in_range(count_pixels(page, RED), MISLABELLED * 120 * 120, MISLABELLED * 130 * 130); /* the thumbnails */
    assert_true(count_pixels(page, 0x0072b2) > 2000); /* a whole cell of the matrix */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_browser_shows_the_plots_the_mistakes_and_names_as_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
