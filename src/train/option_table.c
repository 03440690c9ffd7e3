/* Which options there are, and which commands take them. Their types and help are in the three tables of fields. */
#include "train/options.h"

#include <string.h>

#include "base/spelling.h"

#define AT(member) offsetof(job_options, member)

static const char *const feature_names[] = {"pooled", "avg", "tokens", NULL};
static const char *const dtype_names[] = {"f32", "bf16", "f16", "int8", NULL};
static const char *const binning_names[] = {"width", "mass", NULL};

static const field job_fields[] = {
    {"arch", FIELD_TEXT, AT(arch), 0, 0, NULL, "Preset: micro, tiny, small, base, large, gigantic, enormous or 22b"},
    {"model", FIELD_TEXT, AT(model), 0, 0, NULL,
     "A model file, checkpoint, run folder, downloaded folder or hf:OWNER/NAME"},
    {"split", FIELD_TEXT, AT(split), 0, 0, NULL, "The split to score: train, validation or test"},
    {"strict", FIELD_SWITCH, AT(strict), 0, 0, NULL, "Fail at a damaged file instead of skipping it"},
    {"infer", FIELD_SWITCH, AT(infer), 0, 0, NULL, "Time inference instead of training"},
    {"profile", FIELD_SWITCH, AT(profile), 0, 0, NULL, "Also give the time and speed of each operation"},
    {"val-seed", FIELD_INT, AT(val_seed), 0, 0x1p53, NULL, "Decides which images are held out"},
    {"test-fraction", FIELD_REAL, AT(test_fraction), 0, 0.999, NULL, "Share of each class for the test split"},
    {"similar", FIELD_SWITCH, AT(similar), 0, 0, NULL, "Also take resized and recompressed pictures for duplicates"},
    {"group", FIELD_TEXT, AT(group), 0, 0, NULL, "Finds in a path the name of a group that must stay in one split"},
    {"seeds", FIELD_INT, AT(seeds), 1, 1e6, NULL, "Runs of each combination, with seeds that count up from --seed"},
    {"frames", FIELD_INT, AT(frames), 0, MOST_FRAMES, NULL,
     "Take videos, and sample this many frames of each; 0 takes images"},
    {"views", FIELD_INT, AT(views), 1, 64, NULL,
     "Sets of frames from each clip: answers average them, and training picks one"},
    {"fit", FIELD_CHOICE, AT(fit), 0, 0, fit_mode_names, "How an image of another shape is made square"},
    {"features", FIELD_CHOICE, AT(features), 0, 0, feature_names,
     "What the classifier reads, the mean patch, or each patch"},
    {"dtype", FIELD_CHOICE, AT(dtype), 0, 0, dtype_names, "The type in which weights are stored"},
    {"precision", FIELD_CHOICE, AT(precision), 0, 0, precision_names, "The arithmetic of the blocks' matrices"},
    {"agreement", FIELD_SWITCH, AT(agreement), 0, 0, NULL, "Also measure how closely int8 agrees with fp32"},
    {"shots", FIELD_INT, AT(shots), 1, 1e9, NULL, "Fit on this many images of each class"},
    {"balance", FIELD_SWITCH, AT(balance), 0, 0, NULL, "Give each class the same weight in the fit"},
    {"l2", FIELD_REAL, AT(l2), 1e-12, 1e12, NULL, "Strength of the penalty on the weights"},
    {"cache-dir", FIELD_TEXT, AT(cache_dir), 0, 0, NULL, "Where computed features are kept"},
    {"bins", FIELD_INT, AT(bins), 1, 1000, NULL, "Bins of confidence, for the calibration error"},
    {"binning", FIELD_CHOICE, AT(binning), 0, 0, binning_names, "Bins of equal width, or of equal numbers of images"},
    {"report", FIELD_TEXT, AT(report), 0, 0, NULL, "Write a page of plots and of the worst mistakes"},
    {"min-confidence", FIELD_REAL, AT(min_confidence), 0, 1, NULL,
     "Decline to answer when the best probability is lower"},
    {"force", FIELD_SWITCH, AT(force), 0, 0, NULL, "Replace output that exists already"},
    {"resume", FIELD_SWITCH, AT(resume), 0, 0, NULL, "Continue the work in the output folder from its last checkpoint"},
    {"from", FIELD_TEXT, AT(from), 0, 0, NULL,
     "Replay a run from before its first warning, or start at a checkpoint's state"},
    {"log-every", FIELD_INT, AT(log_every), 1, 1e12, NULL, "Steps between lines of metrics.jsonl"},
    {"eval-every", FIELD_INT, AT(eval_every), 0, 1e12, NULL, "Steps between held-out scores; 0 scores only at the end"},
    {"checkpoint-every", FIELD_TEXT, AT(checkpoint_every), 0, 0, NULL,
     "Steps (500) or time (30s, 10m, 2h) between checkpoints; 0 saves only at the end"},
    {"keep-checkpoints", FIELD_INT, AT(keep_checkpoints), 1, 1e9, NULL, "How many of the newest checkpoints stay"},
    {"config", FIELD_TEXT, AT(config), 0, 0, NULL, "A JSON file of options, such as a run.json; flags override it"},
    {"mesh", FIELD_TEXT, AT(mesh), 0, 0, NULL,
     "The ranks of mpirun as a grid: so many share the batch, and so many each matrix"},
    {"link-speed", FIELD_BYTES, AT(link_speed), 1, 0x1p62, NULL,
     "Predict a step's time, if each rank can send this much a second"},
    {"rank-flops", FIELD_REAL, AT(rank_flops), 1, 1e20, NULL, "Each rank's peak FLOP/s, for that prediction"},
    {"threads", FIELD_INT, AT(threads), 1, 1024, NULL, "Threads to use"},
    {"max-memory", FIELD_BYTES, AT(max_memory), 1, 0x1p62, NULL, "Refuse a job that needs more than this, such as 4G"},
    {0},
};

enum {
    IN_RUNNERS = IN_TRAIN | IN_EVAL | IN_PREDICT | IN_DIAGNOSE | IN_PROBE | IN_CALIBRATE | IN_EMBED, /* read images */
    IN_LOADERS = IN_RUNNERS | IN_INFO | IN_CONVERT,                                                  /* take a model */
    IN_PLANS = IN_TRAIN | IN_INFO | IN_BENCH, /* size a training step */
    IN_DESIGNS = IN_PLANS | IN_CONVERT,       /* take an architecture */
    IN_SURVEYS = IN_CHECK | IN_SPLIT,         /* read images without a model */
    IN_ALL = IN_PLANS | IN_RUNNERS
};

typedef struct {
    const char *group, *name, *value_name, *default_text;
    unsigned uses;
} row;

static const row rows[] = {
    {"Model", "arch", "NAME", "micro", IN_DESIGNS},
    {"Model", "model", "MODEL", NULL, IN_LOADERS | IN_BENCH},
    {"Model", "image-size", "N", "the model's, else an IDX set's, else the preset's", IN_DESIGNS | IN_LOADERS},
    {"Model", "fit", NULL, "the model's, else crop", IN_LOADERS},
    {"Model", "precision", NULL, "as stored", (IN_RUNNERS & ~IN_TRAIN) | IN_INFO | IN_BENCH},

    {"Architecture", "width", "N", "the preset's", IN_DESIGNS},
    {"Architecture", "depth", "N", "the preset's", IN_DESIGNS},
    {"Architecture", "heads", "N", "the preset's or the model's", IN_DESIGNS | IN_LOADERS},
    {"Architecture", "mlp-width", "N", "the preset's", IN_DESIGNS},
    {"Architecture", "patch", "N", "the preset's", IN_DESIGNS},
    {"Architecture", "channels", "N", "an IDX set's, else 3", IN_DESIGNS},
    {"Architecture", "classes", "N", "1000", IN_INFO | IN_BENCH | IN_CONVERT},
    {"Architecture", "block", NULL, "parallel", IN_DESIGNS},
    {"Architecture", "norm", NULL, "rms", IN_DESIGNS},
    {"Architecture", "pool", NULL, "map", IN_DESIGNS},
    {"Architecture", "soft-cap", "C", "0", IN_DESIGNS},
    {"Architecture", "qk-norm", NULL, "on", IN_DESIGNS},
    {"Architecture", "qkv-bias", NULL, "off", IN_DESIGNS},
    {"Architecture", "norm-bias", NULL, "off", IN_DESIGNS},
    {"Architecture", "mlp-bias", NULL, "on", IN_DESIGNS},
    {"Architecture", "gelu", NULL, "the model's, else tanh", IN_DESIGNS | IN_LOADERS},
    {"Architecture", "norm-epsilon", "X", "the model's, else 1e-6", IN_DESIGNS | IN_LOADERS},

    {"Work", "steps", "N", NULL, IN_TRAIN | IN_BENCH},
    {"Work", "epochs", "N", "10; with -m 4, or 40 for a new video model", IN_TRAIN},
    {"Work", "batch", "N", "128 in training, 16 in fine-tuning, 32 on clips, else by the model's size", IN_ALL},
    {"Work", "micro-batch", "N", "what fits in cache and memory", IN_PLANS},
    {"Work", "recompute", NULL, "auto", IN_PLANS},
    {"Work", "infer", NULL, NULL, IN_BENCH},
    {"Work", "profile", NULL, NULL, IN_BENCH},

    {"Optimiser", "optimizer", NULL, "adamw", IN_PLANS},
    {"Optimiser", "lr", "RATE", "0.001, or 2e-5 with -m; for sgd, 0.05 or 0.003", IN_TRAIN},
    {"Optimiser", "momentum", "X", "0.9, or 0.95 for muon", IN_TRAIN},
    {"Optimiser", "beta1", "X", "0.9", IN_TRAIN},
    {"Optimiser", "beta2", "X", "0.95, or 0.999 with -m", IN_TRAIN},
    {"Optimiser", "adam-eps", "X", "1e-8", IN_TRAIN},
    {"Optimiser", "schedule", NULL, "cosine", IN_TRAIN},
    {"Optimiser", "warmup", "STEPS", "a tenth of the run", IN_TRAIN},
    {"Optimiser", "cooldown", "STEPS", "0", IN_TRAIN},
    {"Optimiser", "weight-decay", "X", "0.05, or 0.0001 for sgd or if independent", IN_TRAIN},
    {"Optimiser", "head-weight-decay", "X", "the body's", IN_TRAIN},
    {"Optimiser", "independent-decay", NULL, "off", IN_TRAIN},
    {"Optimiser", "layer-decay", "X", "1, or 0.85 with -m", IN_TRAIN},
    {"Optimiser", "head-lr-factor", "X", "1, or 50 when -m gets a new classifier", IN_TRAIN},
    {"Optimiser", "train-blocks", "N", "all, and the stem", IN_PLANS},
    {"Optimiser", "clip-grad", "NORM", "1", IN_TRAIN},
    {"Optimiser", "qk-clip", "TAU", "0", IN_TRAIN},

    {"Loss and noise", "loss", NULL, "softmax", IN_TRAIN},
    {"Loss and noise", "smoothing", "X", "0", IN_TRAIN},
    {"Loss and noise", "drop-path", "X", "0", IN_TRAIN},
    {"Loss and noise", "augment", NULL, "none", IN_TRAIN},
    {"Loss and noise", "seed", "N", "0", IN_TRAIN | IN_PROBE | IN_CALIBRATE | IN_CONVERT | IN_SPLIT},

    {"Data", "val-fraction", "X", "0", IN_TRAIN | IN_CALIBRATE | IN_SPLIT},
    {"Data", "test-fraction", "X", "0.1", IN_SPLIT},
    {"Data", "group", "REGEX", "a manifest's group column", IN_SURVEYS},
    {"Data", "similar", NULL, NULL, IN_SURVEYS},
    {"Data", "val-seed", "N", "the value of --seed", IN_TRAIN | IN_CALIBRATE},
    {"Data", "split", "NAME", "test, else validation, else everything", IN_EVAL | IN_DIAGNOSE},
    {"Data", "strict", NULL, NULL, IN_RUNNERS | IN_SURVEYS},
    {"Data", "cache-dir", "DIR", "vit22 in XDG_CACHE_HOME", IN_RUNNERS & ~IN_PREDICT & ~IN_EMBED},

    {"Video", "frames", "N", "the model's; else 0, or 16 for a video that is named", IN_RUNNERS | IN_SURVEYS},
    {"Video", "views", "K", "1", IN_RUNNERS},

    {"Probe", "shots", "K", "every image", IN_PROBE},
    {"Probe", "balance", NULL, NULL, IN_PROBE},
    {"Probe", "l2", "X", "the best on held-out images", IN_PROBE},

    {"Scores", "bins", "N", "15", IN_EVAL},
    {"Scores", "binning", NULL, "width", IN_EVAL},
    {"Scores", "report", "FILE", NULL, IN_EVAL},
    {"Scores", "agreement", NULL, NULL, IN_EVAL},

    {"Answers", "min-confidence", "P", "0", IN_PREDICT},
    {"Answers", "features", NULL, "pooled", IN_EMBED},

    {"Storage", "dtype", NULL, "f32", IN_CONVERT},

    {"Run folder", "log-every", "STEPS", "10", IN_TRAIN},
    {"Run folder", "eval-every", "STEPS", "0", IN_TRAIN},
    {"Run folder", "checkpoint-every", "WHEN", "10m", IN_TRAIN},
    {"Run folder", "keep-checkpoints", "N", "2", IN_TRAIN},
    {"Run folder", "resume", NULL, NULL, IN_TRAIN},
    {"Run folder", "from", "RUN|CHECKPOINT", NULL, IN_TRAIN},

    {"General", "force", NULL, NULL, (IN_RUNNERS & ~IN_DIAGNOSE) | IN_CONVERT | IN_SPLIT},
    {"General", "config", "FILE", NULL, IN_TRAIN | IN_INFO},
    {"General", "threads", "N", "all that the process may use", IN_ALL | IN_CONVERT | IN_SURVEYS},
    {"General", "max-memory", "SIZE", "what the machine has", IN_ALL | IN_CONVERT},

    {"Ranks", "mesh", "DATAxMODEL", "all on the data axis", IN_PLANS},
    {"Ranks", "link-speed", "SIZE", NULL, IN_INFO},
    {"Ranks", "rank-flops", "X", "this machine's, measured", IN_INFO},

    {"Sweep", "seeds", "N", "1", IN_SWEEP},
};

_Static_assert(COUNT_OF(rows) <= OPTION_LIMIT, "options.sources needs room for every option");

int option_count(void)
{
    return (int)COUNT_OF(rows);
}

option_info option_at(int index)
{
    static const struct {
        const field *table;
        size_t record;
    } parts[] = {
        {job_fields, offsetof(options, job)},
        {recipe_fields, offsetof(options, recipe)},
        {arch_fields, offsetof(options, shape)},
    };
    const row *r = &rows[index];
    size_t part = 0;
    while (part + 1 < COUNT_OF(parts) && !field_find(parts[part].table, r->name))
        part++;
    const field *f = field_find(parts[part].table, r->name);
    return (option_info){
        .field = f,
        .value_name = r->value_name,
        .default_text = r->default_text,
        .group = r->group,
        .uses = r->uses & IN_TRAIN && strcmp(r->name, "mesh") != 0 ? r->uses | IN_SWEEP : r->uses,
        .bare = f->type == FIELD_SWITCH && !r->default_text,
        .record = parts[part].record,
    };
}

int option_index(const char *name)
{
    for (int i = 0; i < option_count(); i++) {
        const field alone[] = {{.name = rows[i].name}, {0}};
        if (field_find(alone, name))
            return i;
    }
    return -1;
}

int option_find(const char *name, vit22_error *err)
{
    int index = option_index(name);
    if (index >= 0)
        return index;
    const char *names[COUNT_OF(rows)];
    for (int i = 0; i < option_count(); i++)
        names[i] = rows[i].name;
    error_set(err, VIT22_ERROR_USAGE, "unknown option '%.80s'; the nearest is '%s'", name,
              nearest_name(name, names, COUNT_OF(names)));
    return -1;
}
