/* What a run leaves for the next one: a checkpoint's record, a manifest of shards, result.json and the log. */
#include <string.h>

#include "fixtures/copy.h"
#include "fixtures/fixtures.h"
#include "inputs.h"
#include "model/locate.h"
#include "model/shard_files.h"
#include "train/folder.h"
#include "train/result.h"
#include "train/run_page.h"

#define RECORD_KEY "vit22.checkpoint"
#define MANIFEST "sharded/checkpoints/step-00000003.safetensors"

static const char *data, *original, *run, *checkpoint_path, *manifest, *path, *page_path;

static void note_step(void *user, const vit22_progress *progress)
{
    *(int *)user += strcmp(progress->stage, "training") == 0 && progress->done > 0;
}

static int has_stepped(void *user)
{
    return *(int *)user > 1;
}

/* Its attention collapses at once, so that the record and the log hold warnings. */
static void seed_records(void)
{
    data = fixture_idx_set(scratch_path("data"), (fixture_set){2, 4, .train = 6, .test = 2});
    vit22_options *o = options_of(TINY_MODEL "qk-norm=off lr=20 steps=5 batch=4 log-every=2 checkpoint-every=1 "
                                             "keep-checkpoints=5");
    assert_ok(!vit22_train(data, scratch_path("original"), o, NULL, NULL, &err));
    vit22_options_free(o);
    original = scratch_path("original/checkpoints/step-00000003.safetensors");
    run = scratch_path("run");
    checkpoint_path = scratch_path("run/checkpoints/step-00000003.safetensors");
    seed_metadata(original, RECORD_KEY);
    seed_metadata(scratch_path("original/checkpoints/step-00000005.safetensors"), RECORD_KEY);
}

static void clear_run(void)
{
    run_folder folder = {0};
    assert_ok(run_folder_open(&folder, run, true, &err) && run_folder_claim(&folder, true, &err));
    run_folder_close(&folder);
}

/* It resumes for two steps at most. */
static bool parse_record(fuzz_input input)
{
    int steps = 0;
    vit22_observer observer = {sizeof observer, &steps, note_step, .cancelled = has_stepped};
    vit22_options *o = options_of("resume=on");
    clear_run();
    copy_with_metadata(original, RECORD_KEY, input, checkpoint_path);
    vit22_status status = vit22_train(data, run, o, &observer, NULL, &err);
    vit22_options_free(o);
    return status == VIT22_OK || status == VIT22_ERROR_CANCELLED;
}

static void seed_manifests(void)
{
    copy_folder(COMPAT_FOLDER "/sharded", scratch_path("sharded"));
    manifest = scratch_path(MANIFEST);
    seed_metadata(manifest, SHARDS_KEY);
}

static bool parse_manifest(fuzz_input input)
{
    copy_with_metadata(COMPAT_FOLDER "/" MANIFEST, SHARDS_KEY, input, manifest);
    return use_model(manifest);
}

/* Shards are checked against the card only as they are read. */
static void seed_manifest_cards(void)
{
    seed_metadata(manifest, MODEL_CARD_KEY);
}

static bool parse_manifest_card(fuzz_input input)
{
    copy_with_metadata(COMPAT_FOLDER "/" MANIFEST, MODEL_CARD_KEY, input, manifest);
    return use_model(manifest);
}

static void seed_results(void)
{
    path = scratch_path("input");
    seed_file(scratch_path("original/result.json"));
}

static bool parse_result(fuzz_input input)
{
    run_result result;
    run_identity identity;
    return result_read(input_as_file(input, path), &result, &identity, &err);
}

static void seed_logs(void)
{
    page_path = scratch_path("report.html");
    seed_file(scratch_path("original/metrics.jsonl"));
    seed_json("{'step': 1, 'loss': null, 'attn_logit_max': [1, 2e4], 'attn_entropy': [1, 0], 'non_finite': 'x'}\n{'st");
}

static bool parse_log(fuzz_input input)
{
    vit22_table *table = NULL;
    if (vit22_diagnose_run(input_as_file(input, path), NULL, NULL, &table, &err))
        return false;
    assert_true(vit22_table_rows(table) > 0);
    vit22_table_free(table);
    options o;
    options_init(&o);
    run_page page = {page_path, path, "run", &o, &(stability_watch){0}, "test"};
    assert_ok(run_page_finish(&page, NULL, &err));
    run_page_close(&page);
    return true;
}

const fuzz_parser fuzz_parsers[] = {
    {"checkpoint record", seed_records, parse_record},
    {"manifest of shards", seed_manifests, parse_manifest},
    {"card over shards", seed_manifest_cards, parse_manifest_card},
    {"result.json", seed_results, parse_result},
    {"metrics.jsonl", seed_logs, parse_log},
    {NULL},
};
