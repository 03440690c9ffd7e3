#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/fault.h"
#include "base/machine.h"
#include "practice.h"
#include "train/run_page.h"

#define RELOADS "http-equiv=\"refresh\""

static options resolved;
static stability_watch watch;

/* Of a two-layer model, with an empty log. */
static run_page new_page(const char *settings)
{
    resolved = options_of(settings);
    architecture arch;
    assert_ok(options_architecture(&resolved, (shape_hints){0}, &arch, &err));
    resolved.shape = arch;
    recipe_resolve(&resolved.recipe, 1);
    watch = (stability_watch){0};
    run_page page = {scratch_path("report.html"), scratch_path("metrics.jsonl"), "my <run>", &resolved, &watch, "test"};
    write_text(page.log_path, "");
    return page;
}

static void log_steps(const run_page *page, int first, int last, const char *more)
{
    FILE *log = fopen(page->log_path, "a");
    assert_non_null(log);
    for (int step = first; step <= last; step++)
        fprintf(log,
                "{\"step\":%d,\"loss\":%g,\"lr\":0.01,\"images_per_s\":900,\"mfu\":0.4,\"attn_logit_max\":[%d,5],"
                "\"attn_entropy\":[2,1],\"qk_grad_norm\":[0.1,0],\"layer_grad_norm\":[1,2,3,4]%s}\n",
                step, 1.0 + step % 2, step, more);
    assert_int_equal(fclose(log), 0);
}

static const char *refreshed(run_page *page)
{
    assert_ok(run_page_refresh(page, &err));
    return read_file(page->path, NULL);
}

static const char *finished(run_page *page, const vit22_error *stop)
{
    assert_ok(run_page_finish(page, stop, &err));
    run_page_close(page);
    const char *html = read_file(page->path, NULL);
    assert_null(strstr(html, RELOADS));
    return html;
}

/* The figure with this title. It holds until the next call. */
static const char *figure_of(const char *html, const char *title)
{
    static char figure[32768];
    snprintf(figure, sizeof figure, "<figcaption>%s", title);
    assert_contains(html, figure);
    const char *start = strstr(html, figure);
    snprintf(figure, sizeof figure, "%.*s", (int)(strstr(start, "</figure>") - start), start);
    return figure;
}

TEST(a_page_is_there_before_the_first_step)
{
    run_page page = new_page("steps=50 lr=0.02");
    const char *html = refreshed(&page);
    assert_contains(html, RELOADS);
    assert_contains(html, "<h1>my &lt;run&gt;</h1>");
    assert_contains(html, "<b>Training.</b> Logged to step 0 of 50.");
    assert_contains(html, "<dt>lr</dt><dd>0.02</dd>");
    assert_contains(html, "<dt>qk-norm</dt><dd>on</dd>");
    assert_int_equal(count_matches(html, "No data"), 9);
    run_page_close(&page);
}

TEST(a_finished_page_has_the_logs_figures)
{
    run_page page = new_page("steps=5");
    log_steps(&page, 1, 4, "");
    log_steps(&page, 5, 5, ",\"accuracy\":0.875");
    const char *html = finished(&page, NULL);
    assert_contains(html, "<b>Finished.</b> Logged to step 5 of 5. The last batch&#39;s loss was 2.");
    assert_contains(html, "Accuracy on the test split was 87.50%.");
    assert_contains(html, "<b>Verdict: healthy.</b>");
    assert_null(strstr(html, "first warning"));
    assert_contains(figure_of(html, "Held-out accuracy"), "d=\"M464.0 128.0h0\"");
    assert_contains(figure_of(html, "Held-out accuracy"), ">90</text>");
    assert_contains(figure_of(html, "Model FLOPs"), ">40</text>");
    assert_contains(figure_of(html, "Throughput"), ">800</text>");
    assert_contains(figure_of(html, "Largest attention logit"), ">1000</text>");
    assert_int_equal(count_matches(figure_of(html, "Gradient of the query"), "class=\"line\""), 1); /* the other is 0 */

    const char *gradients = figure_of(html, "Gradient by layer"); /* 1, 2, 3 and 4, on a log scale */
    assert_contains(gradients, "stem</title><path class=\"line\" d=\"M142.4 233.4 ");
    assert_contains(gradients, "layer 0</title><path class=\"line\" d=\"M142.4 128.0 ");
    assert_contains(gradients, "classifier</title><path class=\"line\" d=\"M142.4 22.6 ");
}

TEST(a_refresh_waits_until_it_is_due_or_the_verdict_changes)
{
    run_page page = new_page("steps=9");
    double start = machine_seconds();
    refreshed(&page);
    assert_true(page.due_at >= start + 5);

    log_steps(&page, 1, 2, "");
    page.due_at = INFINITY;
    assert_contains(refreshed(&page), "step 0 of 9");
    page.due_at = 0;
    assert_contains(refreshed(&page), "step 2 of 9");

    log_steps(&page, 3, 3, "");
    page.due_at = INFINITY;
    stability_note_non_finite(&watch, 3);
    assert_contains(refreshed(&page), "step 3 of 9");
    log_steps(&page, 4, 4, "");
    page.due_at = INFINITY;
    assert_contains(refreshed(&page), "step 3 of 9");
    run_page_close(&page);
}

TEST(symptoms_are_told_in_order_with_the_cure_and_the_first_is_marked)
{
    run_page page = new_page("steps=4 qk-norm=off");
    log_steps(&page, 1, 4, "");
    stability_look(&watch, (layer_reading){.step = 2, .layer = 1, .logit = 90, .entropy = 0.05, .entropy_head = 3});
    stability_look(&watch, (layer_reading){.step = 3, .layer = 0, .logit = 12345, .entropy = 1, .logit_head = 2});
    const char *html = finished(&page, NULL);
    assert_contains(html, "<b>Verdict: entropy-collapse. Try --qk-norm on.</b>");
    assert_contains(html, "in layer 1, head 3, at step 2. Logits reached 1000 in layer 0, head 2, at step 3.");
    assert_contains(html, "The largest logit was 12345.");
    assert_int_equal(count_matches(html, "d=\"M263.0 10.0V246\""), 8); /* there is no accuracy to mark */
}

TEST(the_last_page_says_why_a_run_stopped)
{
    static const struct {
        vit22_status status;
        const char *lead, *words;
    } endings[] = {
        {VIT22_ERROR_CANCELLED, "<b>Interrupted.</b>", "--resume"},
        {VIT22_ERROR_DIVERGED, "<b>Diverged.</b>", "a &lt;cause&gt;"},
        {VIT22_ERROR_IO, "<b>Failed.</b>", "a &lt;cause&gt;"},
    };
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        run_page page = new_page("steps=9");
        vit22_error stop;
        error_set(&stop, endings[i].status, "a <cause>");
        const char *html = finished(&page, &stop);
        assert_contains(html, endings[i].lead);
        assert_contains(html, endings[i].words);
    }
}

TEST(a_damaged_log_is_named_and_plotted_as_far_as_it_goes)
{
    run_page page = new_page("steps=9");
    log_steps(&page, 1, 2, "");
    log_steps(&page, 3, 4, "oops");
    const char *html = finished(&page, NULL);
    assert_contains(html, "step 2 of 9");
    assert_contains(html, "<b>The plots end early.</b>");
    assert_contains(html, "metrics.jsonl: line 3");
}

TEST(a_long_run_has_a_small_page_and_a_running_mean)
{
    run_page page = new_page("steps=20000");
    log_steps(&page, 1, 20000, "");
    const char *html = finished(&page, NULL);
    assert_in_range(strlen(html), 20000, 100000);
    const char *mean = strstr(figure_of(html, "Training loss"), "running mean</title>");
    assert_non_null(mean);
    assert_in_range(count_matches(mean, " 127.9 ") + count_matches(mean, " 128.1 "), 400, 514); /* between 1 and 2 */
}

TEST(a_failed_allocation_or_write_leaves_the_page_that_was_there)
{
    for (fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++) {
        bool struck = true;
        for (int nth = 1; struck; nth++) {
            run_page page = new_page("steps=2");
            log_steps(&page, 1, 2, "");
            write_text(page.path, "before");
            fault_arm(kind, nth);
            bool ok = run_page_finish(&page, NULL, &err);
            struck = !fault_pending(kind);
            fault_arm(kind, 0);
            run_page_close(&page);
            assert_int_equal(ok, !struck);
            assert_true(text_ends_with(read_file(page.path, NULL), ok ? "</html>\n" : "before"));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_page_is_there_before_the_first_step),
        cmocka_unit_test(a_finished_page_has_the_logs_figures),
        cmocka_unit_test(a_refresh_waits_until_it_is_due_or_the_verdict_changes),
        cmocka_unit_test(symptoms_are_told_in_order_with_the_cure_and_the_first_is_marked),
        cmocka_unit_test(the_last_page_says_why_a_run_stopped),
        cmocka_unit_test(a_damaged_log_is_named_and_plotted_as_far_as_it_goes),
        cmocka_unit_test(a_long_run_has_a_small_page_and_a_running_mean),
        cmocka_unit_test(a_failed_allocation_or_write_leaves_the_page_that_was_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
