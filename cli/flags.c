#include "flags.h"

#include <string.h>

#define OWN(...)                                                                                                       \
    {                                                                                                                  \
        .group = "Output", __VA_ARGS__                                                                                 \
    }

static const flag own_flags[] = {
    {FLAG_VARY,
     {.group = "Sweep",
      .name = "vary",
      .help = "An option of train and its values; repeat it to cross several",
      .value_name = "KEY=A,B",
      .commands = VIT22_COMMAND_SWEEP}},
    {FLAG_OUTPUT,
     OWN(.name = "output", .help = "The folder to write", .value_name = "DIR",
         .commands = VIT22_COMMAND_TRAIN | VIT22_COMMAND_SWEEP),
     'o'},
    {FLAG_OUTPUT,
     OWN(.name = "output", .help = "The model file to write", .value_name = "FILE",
         .commands = VIT22_COMMAND_PROBE | VIT22_COMMAND_CALIBRATE | VIT22_COMMAND_CONVERT),
     'o'},
    {FLAG_OUTPUT,
     OWN(.name = "output", .help = "The array to write; X.paths.txt gets each row's file", .value_name = "X.npy",
         .commands = VIT22_COMMAND_EMBED),
     'o'},
    {FLAG_OUTPUT,
     OWN(.name = "output", .help = "The manifest to write", .value_name = "FILE.csv", .commands = VIT22_COMMAND_SPLIT),
     'o'},
    {FLAG_TOP, OWN(.name = "top", .help = "Classes to show for each image", .value_name = "K", .default_text = "1",
                   .commands = VIT22_COMMAND_PREDICT)},
    {FLAG_LOGITS, OWN(.name = "logits", .help = "Add every class's logit, before temperature", .bare = 1,
                      .commands = VIT22_COMMAND_PREDICT)},
    {FLAG_PER_FRAME, OWN(.name = "per-frame", .help = "Answer for each sampled frame of a video, with its time",
                         .bare = 1, .commands = VIT22_COMMAND_PREDICT)},
    {FLAG_HEAT_MAP, OWN(.name = "heat-map", .help = "Draw where the model looks, as a PNG for each image",
                        .value_name = "DIR", .commands = VIT22_COMMAND_PREDICT)},
    {FLAG_CSV, OWN(.name = "csv", .help = "Print results as CSV", .bare = 1, .commands = VIT22_COMMAND_PREDICT)},
    {FLAG_JSON, OWN(.name = "json", .help = "Print results as JSON", .bare = 1, .commands = EVERY_COMMAND)},
    {FLAG_QUIET, OWN(.name = "quiet", .help = "Show no progress or notes", .bare = 1, .commands = EVERY_COMMAND), 'q'},
    {FLAG_HELP, OWN(.name = "help", .help = "Show this text", .bare = 1, .commands = EVERY_COMMAND), 'h'},
};

size_t flag_count(void)
{
    return vit22_option_count() + COUNT_OF(own_flags);
}

flag flag_at(size_t index)
{
    flag f = {FLAG_OPTION, {.size = sizeof f.option}};
    if (vit22_option_at(index, &f.option, NULL))
        return own_flags[index - vit22_option_count()];
    f.letter = strcmp(f.option.name, "model") == 0 ? 'm' : 0;
    return f;
}
