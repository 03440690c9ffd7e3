#include "explain.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "escape.h"

#define RATE_DIVISOR 3.0 /* for a replay at a lower rate */

static bool is(const char *text, const char *other)
{
    return text && strcmp(text, other) == 0;
}

static void print_symptom(const vit22_diagnosis *d)
{
    if (is(d->symptom, "logit-growth"))
        printf("the attention logits grew too large");
    else if (is(d->symptom, "entropy-collapse"))
        printf("the attention became almost one-hot");
    else if (is(d->symptom, "pool-logit-growth"))
        printf("the logits of the attention pool grew too large");
    else
        printf("values stopped being finite");
    if (d->layer >= 0)
        printf(" in layer %" PRId64, d->layer);
    if (d->head >= 0)
        printf(", head %" PRId64, d->head);
    puts(".");
}

static void print_extremes(const vit22_diagnosis *d)
{
    if (isfinite(d->largest_logit) && isfinite(d->lowest_entropy))
        printf("In the blocks, the largest logit was %.4g%s, and the lowest entropy of a layer %.3g nats.\n",
               d->largest_logit, d->soft_capped ? " before the cap" : "", d->lowest_entropy);
}

/* Logits, entropy and gradient in the block that went first. */
static void print_chain(const vit22_diagnosis *d, const vit22_table *table)
{
    size_t row = (size_t)d->layer;
    double logit = vit22_table_number(table, row, "logit"), entropy = vit22_table_number(table, row, "entropy");
    double peak = vit22_table_number(table, row, "qk_grad_norm");
    double last = vit22_table_number(table, row, "final_qk_grad_norm");
    if (isnan(logit) || isnan(entropy))
        return;
    printf("That layer's logits reached %.4g, and its entropy fell to %.3g nats.\n", logit, entropy);
    if (!isnan(last))
        printf("The gradient of its query and key weights peaked at %.3g and ended at %.3g.\n", peak, last);
    if (is(d->verdict, "entropy-collapse"))
        puts("Large logits saturate the softmax, which then passes little gradient back, so the head stops learning.");
}

void explain_run(const vit22_diagnosis *d, const vit22_table *table)
{
    if (d->symptom) {
        printf("The trouble began at step %" PRId64 " of %" PRId64 ", when ", d->step, d->steps);
        print_symptom(d);
    } else {
        printf("Attention stayed within its limits up to step %" PRId64 ".\n", d->steps);
    }
    if (d->layer >= 0 && !is(d->symptom, "non-finite"))
        print_chain(d, table);
    print_extremes(d);
}

void explain_model(const vit22_diagnosis *d)
{
    printf("On %" PRId64 " images (split: %s), ", d->count, d->split);
    if (d->symptom)
        print_symptom(d);
    else
        puts("attention stayed within its limits.");
    print_extremes(d);
    if (is(d->verdict, "logit-growth"))
        puts("One look cannot show growth, and logits this large can be normal in a pretrained model.\n"
             "If 'vit22 eval' or 'vit22 probe' scores it well, it needs no cure.");
}

/* ---- The replay ---- */

/* NaN if the run's options cannot be read. */
static double rate_of(const char *run)
{
    char path[2 * VIT22_VALUE_SIZE], rate[VIT22_VALUE_SIZE];
    snprintf(path, sizeof path, "%s/run.json", run);
    vit22_options *options = NULL;
    bool failed = vit22_options_new(&options, NULL) || vit22_options_load(options, path, NULL) ||
                  vit22_options_get(options, "lr", rate, sizeof rate, NULL);
    vit22_options_free(options);
    return failed || !rate[0] ? NAN : strtod(rate, NULL);
}

static void write_replay(FILE *stream, const char *run)
{
    int length = (int)strlen(run);
    while (length > 1 && run[length - 1] == '/')
        length--;
    /* A path that starts with a dash would be read as a flag, and one that ends with a dot has no name to build on. */
    char from[2 * VIT22_VALUE_SIZE], to[sizeof from + sizeof "-replay"];
    snprintf(from, sizeof from, "%s%.*s", run[0] == '-' ? "./" : "", length, run);
    snprintf(to, sizeof to, "%s%creplay", from, run[length - 1] == '.' ? '/' : '-');
    fputs("vit22 train DATA -o ", stream);
    write_shell_word(stream, to);
    fputs(" --from ", stream);
    write_shell_word(stream, from);
}

char *replay_command(const vit22_diagnosis *d, const char *run)
{
    if (!d->cure || !d->replayable)
        return NULL;
    bool is_flag = d->cure[0] == '-'; /* else it is "a lower --lr" */
    double rate = is_flag ? 0 : rate_of(run) / RATE_DIVISOR;
    char *text = NULL;
    size_t size = 0;
    FILE *stream = isnan(rate) ? NULL : open_memstream(&text, &size);
    if (!stream)
        return NULL;
    write_replay(stream, run);
    if (is_flag)
        fprintf(stream, " %s", d->cure);
    else
        fprintf(stream, " --lr %.2g", rate);
    if (fclose(stream) == 0)
        return text;
    free(text);
    return NULL;
}
