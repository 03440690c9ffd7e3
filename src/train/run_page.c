#include "train/run_page.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "base/machine.h"
#include "report/html.h"
#include "train/run_plots.h"

enum {
    RELOAD_SECONDS = 5, /* and the least between two writes */
    WAIT_PER_COST = 500 /* the wait after a write, as a multiple of the time that it took */
};

/* A few sentences, which start as {0} and are cut if they outgrow the room. */
typedef struct {
    char text[2048];
    size_t length;
} prose;

PRINTF_LIKE(2) static void say(prose *p, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (p->length < sizeof p->text)
        p->length += text_print(p->text + p->length, sizeof p->text - p->length, format, arguments);
    va_end(arguments);
}

/* Three digits, or all of those before the point. */
static short_text figure(double value)
{
    return fabs(value) >= 100 && fabs(value) < 1e7 ? text_of_real(round(value)) : text_of_rounded(value, 3);
}

/* ---- How far the run has got ---- */

/* The last line that has this value, or -1. */
static int64_t last_with(const run_log *log, const double *values)
{
    int64_t line = log->lines - 1;
    while (line >= 0 && isnan(values[line]))
        line--;
    return line;
}

static void say_step_if_earlier(prose *p, const run_log *log, int64_t line)
{
    if (line < log->lines - 1)
        say(p, ", at step %.0f", log->steps[line]);
    say(p, ".");
}

static void say_progress(prose *p, const run_page *page)
{
    const run_log *log = &page->log;
    double step = log->lines > 0 ? log->steps[log->lines - 1] : 0;
    say(p, "Logged to step %.0f of %" PRId64 ".", step, page->options->recipe.steps);
    int64_t line = last_with(log, log->loss);
    if (line >= 0) {
        say(p, " The last batch's loss was %s", figure(log->loss[line]).text);
        say_step_if_earlier(p, log, line);
    }
    line = last_with(log, log->accuracy);
    if (line >= 0 && page->split) {
        say(p, " Accuracy on the %s split was %.2f%%", page->split, 100 * log->accuracy[line]);
        say_step_if_earlier(p, log, line);
    }
}

/* A run that is killed cannot say so, and the time then tells. */
static void say_time(prose *p)
{
    time_t now = time(NULL);
    struct tm t;
    if (gmtime_r(&now, &t))
        say(p, " Written %d-%02d-%02d %02d:%02d:%02d UTC.", t.tm_year + 1900, t.tm_mon + 1, t.tm_mday, t.tm_hour,
            t.tm_min, t.tm_sec);
}

static void write_status(text_buffer *html, const run_page *page, bool training, const vit22_error *stop)
{
    prose p = {0};
    say_progress(&p, page);
    if (training)
        say_time(&p);
    if (!stop) {
        page_notice(html, TONE_PLAIN, training ? "Training." : "Finished.", p.text);
    } else if (stop->status == VIT22_ERROR_CANCELLED) {
        say(&p, " --resume continues it.");
        page_notice(html, TONE_WARNING, "Interrupted.", p.text);
    } else {
        say(&p, " Cause: %s.", stop->message);
        page_notice(html, TONE_BAD, stop->status == VIT22_ERROR_DIVERGED ? "Diverged." : "Failed.", p.text);
    }
}

/* ---- The verdict ---- */

static void say_place(prose *p, sighting s)
{
    if (s.layer >= 0)
        say(p, " in layer %" PRId64, s.layer);
    if (s.layer >= 0 && s.head >= 0)
        say(p, ", head %" PRId64 ",", s.head);
    say(p, " at step %" PRId64 ".", s.step);
}

static void say_symptom(prose *p, symptom kind, const stability_watch *watch)
{
    if (kind == SYMPTOM_LOGITS || kind == SYMPTOM_POOL_LOGITS)
        say(p, " %s reached %g", kind == SYMPTOM_LOGITS ? "Logits" : "The pool's logits",
            stability_logit_limit(watch->logit_limit));
    else if (kind == SYMPTOM_ENTROPY)
        say(p, " Entropy fell below %g", ENTROPY_LIMIT);
    else
        say(p, " Values stopped being finite");
    say_place(p, watch->first[kind]);
}

/* In the order in which they came. */
static void say_symptoms(prose *p, stability_watch untold)
{
    for (symptom kind; (kind = stability_first_symptom(&untold)) != SYMPTOM_COUNT; untold.first[kind] = (sighting){0})
        say_symptom(p, kind, &untold);
}

static void write_verdict(text_buffer *html, const run_page *page)
{
    const stability_watch *watch = page->watch;
    const options *o = page->options;
    verdict_kind verdict = stability_verdict(watch);
    const char *cure = stability_cure(watch, remedies_of(&o->shape, &o->recipe));
    prose lead = {0}, p = {0};
    say(&lead, "Verdict: %s.", verdict_name(verdict));
    if (cure)
        say(&lead, " Try %s.", cure);
    say_symptoms(&p, *watch);
    if (watch->largest_logit.step > 0)
        say(&p, " The largest logit was %s.", figure(watch->largest_logit.logit).text);
    if (watch->lowest_entropy.step > 0)
        say(&p, " The lowest entropy of a layer was %s nats.", figure(watch->lowest_entropy.entropy).text);
    page_tone tone = verdict == VERDICT_HEALTHY ? TONE_GOOD : verdict == VERDICT_LOGIT_GROWTH ? TONE_WARNING : TONE_BAD;
    page_notice(html, tone, lead.text, p.text);
}

/* ---- The options ---- */

static bool write_options(text_buffer *html, const options *o, vit22_error *err)
{
    static const char *const shown[] = {
        "width",   "depth",   "heads",        "mlp-width",         "patch",     "image-size", "block",    "norm",
        "pool",    "qk-norm", "qk-clip",      "soft-cap",          "optimizer", "lr",         "schedule", "warmup",
        "steps",   "batch",   "weight-decay", "independent-decay", "clip-grad", "loss",       "augment",  "seed",
        "threads", "model",   "from",
    };
    facts_begin(html);
    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        int index = option_find(shown[i], err);
        if (index < 0)
            return false;
        option_info info = option_at(index);
        short_text space;
        const char *value = field_get(info.field, (const char *)o + info.record, &space);
        if (*value)
            facts_add(html, shown[i], value);
    }
    facts_end(html);
    return true;
}

/* ---- Writing ---- */

/* A log that someone has damaged must not leave the page saying "Training" for ever. */
static bool read_log(run_page *page, vit22_error *err)
{
    page->damage.status = VIT22_OK;
    if (log_read_more(&page->log, page->log_path, &page->damage) || page->damage.status == VIT22_ERROR_DAMAGED)
        return true;
    *err = page->damage;
    return false;
}

static bool write_page(const run_page *page, bool training, const vit22_error *stop, vit22_error *err)
{
    text_buffer html = {0};
    page_begin(&html, page->folder, training ? RELOAD_SECONDS : 0);
    write_status(&html, page, training, stop);
    write_verdict(&html, page);
    if (page->damage.status != VIT22_OK)
        page_notice(&html, TONE_WARNING, "The plots end early.", page->damage.message);
    if (write_options(&html, page->options, err) && run_plots_draw(&html, page, err))
        return page_save(&html, page->path, err);
    buffer_free(&html);
    return false;
}

/* A write takes longer as the log grows, but so does the wait after it, and the writes' share of a run stays the same.
 * Each line is read once however often they come, so reading earns no wait. */
bool run_page_refresh(run_page *page, vit22_error *err)
{
    verdict_kind verdict = stability_verdict(page->watch);
    if (machine_seconds() < page->due_at && verdict == page->verdict)
        return true;
    bool ok = read_log(page, err);
    double start = machine_seconds();
    ok = ok && write_page(page, true, NULL, err);
    double end = machine_seconds();
    page->due_at = end + fmax(RELOAD_SECONDS, WAIT_PER_COST * (end - start));
    page->verdict = verdict;
    return ok;
}

bool run_page_finish(run_page *page, const vit22_error *stop, vit22_error *err)
{
    if (stop && stop->status == VIT22_ERROR_DIVERGED)
        log_free(&page->log); /* such a run may have rewritten its last line */
    return read_log(page, err) && write_page(page, false, stop, err);
}

void run_page_close(run_page *page)
{
    log_free(&page->log);
}
