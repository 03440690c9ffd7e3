#include "inputs.h"

#include <stdio.h>

#include "fixtures/fixtures.h"
#include "import/checkpoints.h"

const char *photos(void)
{
    static const char *folder;
    if (!folder)
        folder = fixture_folder_set(scratch_path("photos"), (fixture_set){2, 6, 8, 4, 4});
    return folder;
}

const char *photo(int index)
{
    assert_non_null(photos());
    return scratch_path("photos/test/class%d/%d.png", index % 2, index);
}

const char *digits(void)
{
    static const char *folder;
    if (!folder)
        folder = fixture_idx_set(scratch_path("digits"), (fixture_set){2, 4, .train = 10, .test = 2, .gzip = true});
    return folder;
}

const char *trained_run(void)
{
    static const char *run;
    if (!run) {
        vit22_options *o = options_of(TINY_RUN "depth=2 steps=3 lr=0.05");
        run = scratch_path("trained");
        assert_ok(!vit22_train(photos(), run, o, NULL, NULL, &err));
        vit22_options_free(o);
    }
    return run;
}

const char *converted(const char *name, const char *settings)
{
    const char *path = scratch_path("%s.safetensors", name);
    vit22_options *o = options_of(settings);
    assert_ok(!vit22_options_set(o, "model", trained_run(), &err) && !vit22_convert(path, o, NULL, &err));
    vit22_options_free(o);
    return path;
}

const char *transformers_folder(void)
{
    static tensor_list list;
    list_vit(&list);
    const char *folder = save_transformers(&list, "'id2label': {'0': 'a', '1': 'b', '2': 'c'}", "");
    assert_int_equal(remove(inside(folder, "model.safetensors")), 0);
    save_tensors(inside(folder, "a.safetensors"), list.items, 7, SAFETENSORS_F16);
    save_tensors(inside(folder, "b.safetensors"), list.items + 7, list.count - 7, SAFETENSORS_BF16);
    write_text(inside(folder, "model.safetensors.index.json"),
               "{\"weight_map\": {\"x\": \"a.safetensors\", \"y\": \"b.safetensors\"}}");
    return folder;
}

const char *timm_folder(void)
{
    static tensor_list list;
    list_timm(&list);
    return save_timm(&list, "'label_names': ['a', 'b', 'c']");
}

const char *stored(const char *name)
{
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s", COMPAT_FOLDER, name);
    return path;
}

const char *settings_of(const char *format, ...)
{
    static char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return text;
}
