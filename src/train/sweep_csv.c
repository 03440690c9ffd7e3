#include "train/sweep_csv.h"

#include <inttypes.h>
#include <math.h>

#include "base/file.h"
#include "format/csv_write.h"

static void append_outcome(text_buffer *csv, const sweep_run *run)
{
    const run_result *r = &run->result;
    const double figures[] = {r->diverged ? NAN : r->loss,
                              r->initial_loss,
                              r->accuracy,
                              r->final_logit,
                              r->largest_logit,
                              r->final_entropy,
                              r->images_per_s,
                              r->mfu};
    if (run->ended)
        buffer_format(csv, "%s,%s,%" PRId64 ",", r->diverged ? "diverged" : "finished", verdict_name(r->verdict),
                      r->steps);
    else
        buffer_format(csv, "pending,,,");
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        buffer_format(csv, "%s,", run->ended && isfinite(figures[i]) ? text_of_real(figures[i]).text : "");
}

bool sweep_csv_save(const char *path, const sweep_results *results, vit22_error *err)
{
    const grid *g = &results->grid;
    text_buffer csv = {0};
    for (int axis = 0; axis <= g->key_count; axis++)
        csv_write_text(&csv, sweep_column(g->axes[axis].key).text, ",");
    buffer_format(&csv, "status,verdict,last_step,loss,initial_loss,accuracy,logit,largest_logit,entropy,"
                        "images_per_s,mfu,run\r\n");
    for (int64_t run = 0; run < g->runs; run++) {
        for (int axis = 0; axis <= g->key_count; axis++)
            csv_write_text(&csv, grid_value(g, axis, run), ",");
        append_outcome(&csv, &results->runs[run]);
        buffer_format(&csv, "%s\r\n", grid_name(g, run).text);
    }
    bool ok = buffer_check(&csv, err) && file_save(path, csv.text, csv.length, err);
    buffer_free(&csv);
    return ok;
}
