#include <stdio.h>
#include <string.h>

#include "arguments.h"
#include "console.h"
#include "escape.h"
#include "table.h"

enum { SHOWN_CLASSES = 50, SHOWN_PROBLEMS = 10 };

static void print_classes(const vit22_table *classes)
{
    size_t count = vit22_table_rows(classes);
    putchar('\n');
    print_table_rows(classes, NULL, count < SHOWN_CLASSES ? count : SHOWN_CLASSES);
    if (count > SHOWN_CLASSES)
        printf("and %zu more classes, which --json lists\n", count - SHOWN_CLASSES);
}

static void print_problem(const vit22_table *problems, size_t row)
{
    const char *path = vit22_table_text(problems, row, "path"), *other = vit22_table_text(problems, row, "other");
    const char *parts[] = {path ? path : vit22_table_text(problems, row, "class"),
                           vit22_table_text(problems, row, "reason"), other};
    fputs(vit22_table_text(problems, row, "kind"), stdout);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!parts[i])
            continue;
        fputs(": ", stdout);
        write_printable(stdout, parts[i]);
    }
    putchar('\n');
}

/* The first few of each kind. */
static void print_problems(const vit22_table *problems)
{
    size_t count = vit22_table_rows(problems);
    puts(count > 0 ? "" : "\nNo problems were found.");
    for (size_t first = 0, end = 0; first < count; first = end) {
        const char *kind = vit22_table_text(problems, first, "kind");
        for (; end < count && strcmp(vit22_table_text(problems, end, "kind"), kind) == 0; end++)
            if (end - first < SHOWN_PROBLEMS)
                print_problem(problems, end);
        if (end - first > SHOWN_PROBLEMS)
            printf("%s: %zu more, which --json lists\n", kind, end - first - SHOWN_PROBLEMS);
    }
}

static int run_check(const invocation *call)
{
    vit22_error err;
    vit22_check_result result = {.size = sizeof result};
    vit22_table *classes, *problems;
    if (vit22_check(call->operands[0], call->options, &console_observer, &result, &classes, &problems, &err))
        return console_failure(&err);

    results out = results_begin(call->json);
    result_count(&out, "count", result.count);
    result_count(&out, "classes", result.classes);
    result_number(&out, "imbalance", result.imbalance);
    result_count(&out, "unreadable", result.unreadable);
    result_count(&out, "duplicates", result.duplicates);
    result_count(&out, "leaks", result.leaks);
    result_count(&out, "left_out", result.left_out);
    if (call->json) {
        result_table(&out, "per_class", classes);
        result_table(&out, "problems", problems);
    } else {
        print_classes(classes);
        print_problems(problems);
    }
    results_end(&out);
    vit22_table_free(problems);
    vit22_table_free(classes);
    if (result.problems == 0 || !arguments_switch(call, "strict"))
        return EXIT_DONE;
    console_error("%s has %lld problem%s", call->operands[0], (long long)result.problems,
                  result.problems == 1 ? "" : "s");
    return EXIT_FAILED;
}

const command check_command = {
    .name = "check",
    .bit = VIT22_COMMAND_CHECK,
    .usage = "DATA",
    .summary = "List a data set's classes, unreadable files and duplicates",
    .example = "vit22 check photos/ --similar",
    .operand = "DATA",
    .run = run_check,
};
