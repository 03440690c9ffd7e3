#include "train/checkpoint.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/observer.h"
#include "base/path.h"
#include "base/random.h"
#include "comm/agree.h"
#include "model/locate.h"
#include "model/shard_files.h"

#define RECORD_KEY "vit22.checkpoint"

enum { CHECKPOINT_FORMAT = 1 };

static stored_buffer optimizer_buffer(const trainer *t, int index)
{
    return (stored_buffer){optimizer_buffer_prefix(t->recipe.optimizer, index), t->optimizer.buffers[index],
                           &t->net->trained};
}

static bool write_record(checkpoint_contents contents, text_buffer *text, vit22_error *err)
{
    json_t *record = json_object();
    bool ok = json_put(record, "format", json_integer(CHECKPOINT_FORMAT), err) &&
              json_put(record, "isa", json_string(contents.trainer->net->be->name), err) &&
              json_put(record, "updates", json_integer(contents.trainer->optimizer.updates), err) &&
              identity_put(record, contents.identity, err) &&
              json_put(record, "state", state_to_json(contents.state, err), err);
    if (ok)
        json_write(text, record, JSON_ONE_LINE);
    json_decref(record);
    return ok && buffer_check(text, err);
}

/* Rank 0's record is the one that is kept. Equal records mean equal weights, so its hash can name the shards. */
static bool save_shards(shard_save save, const comm *world, vit22_error *err)
{
    const char *record = save.extras->metadata->value;
    save.stamp = hash_bytes(0, record, strlen(record));
    comm_broadcast(world, &save.stamp, sizeof save.stamp, 0);
    return comm_agree(world, "the shards", shard_save_own(save, err), err) &&
           comm_agree(world, "the manifest", comm_rank(world) > 0 || shard_save_manifest(save, err), err);
}

bool checkpoint_save(const char *path, checkpoint_contents contents, vit22_error *err)
{
    const trainer *t = contents.trainer;
    stored_buffer buffers[OPTIMIZER_BUFFER_LIMIT];
    for (int i = 0; i < t->optimizer.buffer_count; i++)
        buffers[i] = optimizer_buffer(t, i);

    text_buffer record = {0};
    const comm *world = t->team.world;
    bool ok = comm_agree(world, "the checkpoint", write_record(contents, &record, err), err);
    checkpoint_extras extras = {buffers, t->optimizer.buffer_count, &(safetensors_note){RECORD_KEY, record.text}, 1};
    ok = ok && (world ? save_shards((shard_save){path, 0, contents.card, t->net, &extras}, world, err)
                      : model_save(path, contents.card, t->net, contents.encoder, &extras, err));
    buffer_free(&record);
    return ok;
}

bool checkpoint_prune(const char *run, const run_state *state, int64_t keep, vit22_error *err)
{
    text_list paths = {0};
    bool ok = locate_checkpoints(run, &paths, err);
    size_t up_to_newest = locate_checkpoints_before(&paths, state->step + 1);
    size_t up_to_replay = locate_checkpoints_before(&paths, stability_replay_limit(&state->watch));
    for (size_t i = 0; ok && i + (size_t)keep < up_to_newest; i++)
        ok = i + 1 == up_to_replay || file_remove(paths.items[i], err);
    text_list_free(&paths);
    char *folder = ok ? path_join(run, RUN_CHECKPOINTS_NAME, err) : NULL;
    ok = folder && shards_remove_orphans(folder, err);
    mem_free(folder);
    return ok;
}

static bool read_record(checkpoint *c, const json_t *record, vit22_error *err)
{
    const char *isa = json_string_value(json_object_get(record, "isa"));
    const json_t *updates = json_object_get(record, "updates");
    if (json_integer_value(json_object_get(record, "format")) != CHECKPOINT_FORMAT)
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "this release reads only checkpoints of format %d",
                    CHECKPOINT_FORMAT);
    if (!identity_read(record, &c->identity, err) ||
        !state_from_json(json_object_get(record, "state"), &c->file->card.arch, &c->state, err))
        return false;
    c->updates = json_integer_value(updates);
    if (!isa || !json_is_integer(updates) || c->updates < 0 || c->updates > c->state.step)
        return FAIL(err, VIT22_ERROR_DAMAGED, "the kernel set or the count of updates is missing or impossible");
    snprintf(c->isa.text, sizeof c->isa.text, "%s", isa);
    return true;
}

static bool read_checkpoint(checkpoint *c, const char *path, const comm *world, vit22_error *err)
{
    c->file = model_file_open(path, err);
    if (!c->file)
        return false;
    const char *text = safetensors_metadata(c->file->tensors, RECORD_KEY);
    if (!text)
        return FAIL(err, VIT22_ERROR_DAMAGED, "%s: not a checkpoint, as it has no training state; -m takes a model",
                    path);
    if (!model_file_verify(c->file, comm_rank(world), comm_size(world), err))
        return false;
    json_t *record = json_parse(text, strlen(text), err);
    bool ok = record && read_record(c, record, err);
    json_decref(record);
    return ok || FAIL_WITHIN(err, "%s", path);
}

checkpoint *checkpoint_open(const char *path, const comm *world, vit22_error *err)
{
    checkpoint *c = mem_alloc(1, sizeof *c, err);
    if (comm_agree(world, "the checkpoint", c && read_checkpoint(c, path, world, err), err))
        return c;
    checkpoint_close(c);
    return NULL;
}

checkpoint *checkpoint_open_newest(const text_list *paths, const comm *world, const vit22_observer *observer,
                                   vit22_error *err)
{
    for (size_t left = paths->count; left > 0; left--) {
        checkpoint *c = checkpoint_open(paths->items[left - 1], world, err);
        if (c || err->status == VIT22_ERROR_MEMORY || (left > 1 && !comm_recover(world)))
            return c;
        if (left > 1)
            observe_warning(observer, "%s; trying the checkpoint before it", err->message);
    }
    error_add_context(err, "no checkpoint can be read");
    return NULL;
}

void checkpoint_close(checkpoint *c)
{
    if (!c)
        return;
    state_free(&c->state);
    model_file_close(c->file);
    mem_free(c);
}

bool checkpoint_restore(const checkpoint *c, trainer *t, vit22_error *err)
{
    team_forget_weights(&t->team);
    t->optimizer.updates = c->updates;
    for (int i = 0; i < t->optimizer.buffer_count; i++)
        if (!model_file_read_buffer(c->file, t->net, optimizer_buffer(t, i), err))
            return false;
    return model_file_read_weights(c->file, t->net, err);
}
