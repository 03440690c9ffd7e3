#include "arguments.h"
#include "console.h"
#include "table.h"

static int run_sweep(const invocation *call)
{
    vit22_error err;
    vit22_sweep_result result = {.size = sizeof result};
    vit22_table *table = NULL;
    if (vit22_sweep(call->operands[0], call->output, call->vary, call->vary_count, call->options, &console_observer,
                    &result, &table, &err))
        return console_resumable_failure(&err, arguments_switch(call, "force"));

    results out = results_begin(call->json);
    result_count(&out, "runs", result.runs);
    result_count(&out, "diverged", result.diverged);
    result_text(&out, "split", "validation");
    result_count(&out, "count", result.count);
    result_text(&out, "output", call->output);
    result_table(&out, "combinations", table);
    results_end(&out);
    vit22_table_free(table);
    return EXIT_DONE;
}

const command sweep_command = {
    .name = "sweep",
    .bit = VIT22_COMMAND_SWEEP,
    .usage = "DATA -o DIR --vary KEY=A,B",
    .summary = "Train every combination of some options, and compare the results",
    .example = "vit22 sweep photos/ -o rates --vary lr=0.001,0.01,0.1 --vary qk-norm=on,off --seeds 3",
    .operand = "DATA",
    .output = "-o DIR",
    .run = run_sweep,
};
