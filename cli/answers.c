#include "answers.h"

#include "escape.h"
#include "results.h"

static void print_logits(const answer_form *form, const float *logits, const char *separator)
{
    for (size_t i = 0; i < form->classes; i++)
        printf("%s%.9g", i ? separator : "", logits[i]);
}

/* ---- Plain lines. A failure is told on stderr alone. ---- */

static void print_plain(const answer_form *form, const answer *a)
{
    write_printable(stdout, a->path);
    if (form->call->per_frame)
        printf("\t%.3f", a->seconds);
    for (size_t i = 0; i < form->top; i++) {
        bool withheld = i == 0 && a->guesses[0].declined;
        fputs(withheld ? "\t(declined: " : "\t", stdout);
        write_printable(stdout, a->guesses[i].label);
        printf("%s\t%.4f", withheld ? ")" : "", a->guesses[i].probability);
    }
    if (form->call->logits) {
        putchar('\t');
        print_logits(form, a->logits, " ");
    }
    putchar('\n');
}

/* ---- JSON ---- */

static void print_json_text(const char *before, const char *key, const char *text)
{
    printf("%s\"%s\": ", before, key);
    if (text)
        write_json_string(stdout, text);
    else
        fputs("null", stdout);
}

static void print_json_guess(const char *label, double probability)
{
    print_json_text(", ", "label", label);
    fputs(", \"probability\": ", stdout);
    print_json_number(probability);
}

static void print_json_result(const answer_form *form, const answer *a)
{
    if (form->call->per_frame)
        printf(", \"seconds\": %.6f", a->seconds);
    print_json_guess(a->guesses[0].declined ? NULL : a->guesses[0].label, a->guesses[0].probability);
    fputs(", \"top\": [", stdout);
    for (size_t i = 0; i < form->top; i++) {
        printf("%s{\"index\": %zu", i ? ", " : "", a->guesses[i].index);
        print_json_guess(a->guesses[i].label, a->guesses[i].probability);
        putchar('}');
    }
    if (form->call->logits) {
        fputs("], \"logits\": [", stdout);
        print_logits(form, a->logits, ", ");
    }
    putchar(']');
    if (a->heat_map)
        print_json_text(", ", "heat_map", a->heat_map);
}

static void print_json(const answer_form *form, const answer *a)
{
    print_json_text("{", "path", a->path);
    if (a->error)
        print_json_text(", ", "error", a->error);
    else
        print_json_result(form, a);
    puts("}");
}

/* ---- CSV ---- */

void answers_print_header(const answer_form *form)
{
    if (!form->call->csv)
        return;
    printf("path,%slabel,probability", form->call->per_frame ? "seconds," : "");
    for (size_t i = 2; i <= form->top; i++)
        printf(",label_%zu,probability_%zu", i, i);
    if (form->may_decline)
        fputs(",declined", stdout);
    if (form->call->heat_map)
        fputs(",heat_map", stdout);
    for (size_t i = 0; form->call->logits && i < form->classes; i++)
        printf(",logit_%zu", i);
    fputs(",error\r\n", stdout);
}

/* A cell after the first. NULL leaves it empty. */
static void print_cell(const char *text)
{
    putchar(',');
    if (text)
        write_csv_text(stdout, text);
}

static void print_csv(const answer_form *form, const answer *a)
{
    const vit22_guess *guesses = a->guesses;
    bool declined = guesses && guesses[0].declined;
    write_csv_text(stdout, a->path);
    if (form->call->per_frame)
        putchar(',');
    if (form->call->per_frame && guesses)
        printf("%.6f", a->seconds);
    for (size_t i = 0; i < form->top; i++) {
        print_cell(guesses && !(i == 0 && declined) ? guesses[i].label : NULL);
        putchar(',');
        if (guesses)
            print_json_number(guesses[i].probability);
    }
    if (form->may_decline)
        print_cell(declined ? guesses[0].label : NULL);
    if (form->call->heat_map)
        print_cell(a->heat_map);
    for (size_t i = 0; form->call->logits && i < form->classes; i++) {
        putchar(',');
        if (a->logits)
            printf("%.9g", a->logits[i]);
    }
    print_cell(a->error);
    fputs("\r\n", stdout);
}

void answers_print(const answer_form *form, const answer *a)
{
    if (form->call->csv)
        print_csv(form, a);
    else if (form->call->json)
        print_json(form, a);
    else if (!a->error)
        print_plain(form, a);
}
