#include "results.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "escape.h"
#include "progress.h"

enum { KEY_WIDTH = 19 };

results results_begin(bool json)
{
    progress_erase();
    if (json)
        putchar('{');
    return (results){json, 0};
}

void results_end(const results *out)
{
    if (out->json)
        puts("}");
}

void print_json_number(double value)
{
    char text[32] = "null";
    for (int digits = DBL_DIG; isfinite(value) && digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    fputs(text, stdout);
}

void result_key(results *out, const char *key)
{
    if (out->json)
        printf("%s\"%s\": ", out->count++ ? ", " : "", key);
    else
        printf("%-*s ", KEY_WIDTH - 1, key);
}

void result_text(results *out, const char *key, const char *text)
{
    if (!text) {
        result_number(out, key, NAN);
        return;
    }
    result_key(out, key);
    if (out->json) {
        write_json_string(stdout, text);
    } else {
        write_printable(stdout, text);
        putchar('\n');
    }
}

void result_mesh(results *out, int64_t data_ranks, int64_t model_ranks)
{
    char mesh[48];
    snprintf(mesh, sizeof mesh, "%lldx%lld", (long long)data_ranks, (long long)model_ranks);
    result_text(out, "mesh", mesh);
}

void result_switch(results *out, const char *key, bool on)
{
    static const char *const words[2][2] = {{"off\n", "on\n"}, {"false", "true"}};
    result_key(out, key);
    fputs(words[out->json][on], stdout);
}

void result_count(results *out, const char *key, int64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    result_key(out, key);
    for (int i = 0; i < length; i++) {
        if (!out->json && i > 0 && (length - i) % 3 == 0)
            putchar(',');
        putchar(digits[i]);
    }
    if (!out->json)
        putchar('\n');
}

/* Does all that there is to do for a figure, unless it needs a line: then it writes the key and returns true. */
static bool start_line(results *out, const char *key, double value)
{
    if (out->json || isfinite(value))
        result_key(out, key);
    if (out->json)
        print_json_number(value);
    return !out->json && isfinite(value);
}

static void print_scaled(double value, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t prefix = 0;
    for (; value >= 999.5 && prefix + 1 < COUNT_OF(prefixes); prefix++)
        value /= 1000;
    printf("%.3g %s%s\n", value, prefixes[prefix], unit);
}

void result_bytes(results *out, const char *key, int64_t bytes)
{
    if (out->json)
        result_count(out, key, bytes);
    else if (start_line(out, key, (double)bytes))
        print_scaled((double)bytes, "B");
}

void result_number(results *out, const char *key, double value)
{
    if (start_line(out, key, value))
        printf(fabs(value) < 1000 ? "%.4g\n" : "%.0f\n", value);
}

void result_share(results *out, const char *key, double share)
{
    if (start_line(out, key, share))
        printf("%.2f%%\n", 100 * share);
}

void result_accuracy(results *out, double accuracy, double low, double high)
{
    if (start_line(out, "accuracy", accuracy))
        printf("%.2f%%  (95%% interval: %.2f%% to %.2f%%)\n", 100 * accuracy, 100 * low, 100 * high);
    if (out->json) {
        result_share(out, "accuracy_low", low);
        result_share(out, "accuracy_high", high);
    }
}

void result_flops(results *out, const char *key, double flops)
{
    if (start_line(out, key, flops))
        print_scaled(flops, "");
}
