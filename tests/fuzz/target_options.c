/* Options' values, files for --config, a sweep's grid, and sweep.json. */
#include <string.h>

#include "base/memory.h"
#include "fixtures/fixtures.h"
#include "inputs.h"
#include "train/sweep_folder.h"

static const char *path;
static sweep_folder sweep;
static const char *const rates[] = {"lr=0.01,0.1"};

/* Cuts off the line at `*text`, and moves past it. */
static char *take_line(char **text)
{
    char *line = *text, *end = line + strcspn(line, "\n");
    *text = end + (*end != '\0');
    *end = '\0';
    return line;
}

/* Sizes that options multiply together must not overflow. It reads no model and measures nothing. */
static bool describe(vit22_options *o)
{
    static const char *const outside[] = {"model", "link-speed"};
    char value[VIT22_VALUE_SIZE];
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        if (vit22_options_get(o, outside[i], value, sizeof value, &err) || value[0])
            return true;
    vit22_description d = {.size = sizeof d};
    if (vit22_describe(o, NULL, &d, &err))
        return false;
    assert_true(d.parameters > 0 && d.inference_bytes > 0 && d.training_bytes > 0);
    return true;
}

/* What is set reads back as text that sets the same. */
static bool set_option(vit22_options *o, char *line)
{
    char *value = line + strcspn(line, "="), first[VIT22_VALUE_SIZE], second[VIT22_VALUE_SIZE];
    if (*value)
        *value++ = '\0';
    if (strcmp(line, "config") == 0) /* it would open whatever file the value names */
        return true;
    if (vit22_options_set(o, line, value, &err))
        return false;
    assert_ok(!vit22_options_get(o, line, first, sizeof first, &err) && !vit22_options_set(o, line, first, &err) &&
              !vit22_options_get(o, line, second, sizeof second, &err));
    assert_string_equal(first, second);
    return true;
}

static void seed_values(void)
{
    seed_text("arch=tiny\nwidth=96\ndepth=2\nheads=6\nmlp-width=8\npatch=7\nimage-size=30\nclasses=10\nbatch=8");
    seed_text("max-memory=1.5 GiB\nmesh=2x2\nmicro_batch=1\noptimizer=sgd\ntrain-blocks=1\nrecompute=on");
    seed_text("checkpoint-every=2.5min\nlr=3e-4\nqk-norm=off\nseed=7\nprecision=int8\nlink-speed=10G");
}

static bool parse_values(fuzz_input input)
{
    vit22_options *o = options_of("max-memory=8G");
    char *lines = text_copy(input.text, &err);
    bool ok = true;
    for (char *rest = lines; ok && *rest;)
        ok = set_option(o, take_line(&rest));
    ok = ok && describe(o);
    mem_free(lines);
    vit22_options_free(o);
    return ok;
}

static void seed_configs(void)
{
    vit22_options *o = options_of(TINY_MODEL "steps=1 batch=4");
    const char *data = fixture_idx_set(scratch_path("data"), (fixture_set){2, 4, .train = 10});
    assert_ok(!vit22_sweep(data, scratch_path("sweep"), rates, 1, o, NULL, NULL, NULL, &err));
    vit22_options_free(o);
    path = scratch_path("config.json");
    seed_file(scratch_path("sweep/lr=0.1_seed=0/run.json"));
    seed_json("{'arch': 'small', 'epochs': 0.5, 'qk_norm': false, 'max-memory': '2G'}");
}

static bool parse_config(fuzz_input input)
{
    vit22_options *o = options_of("");
    bool ok = !vit22_options_load(o, input_as_file(input, path), &err) && describe(o);
    vit22_options_free(o);
    return ok;
}

static void seed_grids(void)
{
    seed_text("lr=1e-3,0.01\nqk_norm=on,off\nseed=3,4");
    seed_text("model=runs/A b/a-very-long-name-for-a-model.safetensors,x\nmesh=1x1\nsteps=1\nthreads=1,2");
}

static bool parse_grid(fuzz_input input)
{
    const char *vary[2 * GRID_KEY_LIMIT];
    size_t count = 0;
    char *lines = text_copy(input.text, &err);
    for (char *rest = lines; *rest && count < COUNT_OF(vary);)
        vary[count++] = take_line(&rest);
    options base;
    options_init(&base);
    grid g = {0};
    bool ok = grid_make(&g, &base, vary, count, &err);
    if (ok) {
        grid_text name = grid_name(&g, g.runs - 1);
        assert_true(grid_is_name(name.text) && !strchr(name.text, '/'));
        assert_true(g.runs == 1 || strcmp(name.text, grid_name(&g, 0).text) != 0);
        assert_true(g.key_count == 0 || grid_label(&g, 0, GRID_NO_KEY).text[0]);
        ok = grid_apply(&g, g.runs - 1, &base, &err);
    }
    grid_free(&g);
    mem_free(lines);
    return ok;
}

static void seed_terms(void)
{
    assert_ok(sweep_folder_open(&sweep, scratch_path("sweep"), &err));
    seed_file(sweep.files[SWEEP_TERMS]);
}

static bool parse_terms(fuzz_input input)
{
    options base;
    options_init(&base);
    grid g = {0};
    input_as_file(input, sweep.files[SWEEP_TERMS]);
    bool ok = grid_make(&g, &base, rates, 1, &err) && sweep_terms_resume(&sweep, &base, &g, &err);
    grid_free(&g);
    return ok;
}

const fuzz_parser fuzz_parsers[] = {
    {"option values", seed_values, parse_values},
    {"config", seed_configs, parse_config},
    {"grid", seed_grids, parse_grid},
    {"sweep.json", seed_terms, parse_terms},
    {NULL},
};
