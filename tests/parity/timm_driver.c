/* Prints what the library knows of each timm architecture that is named, as a line of JSON, for test_import.py. */
#include <stdio.h>

#include "format/json.h"
#include "import/timm_models.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        vit22_error err;
        architecture arch = {0};
        text_buffer line = {0};
        json_t *facts = timm_look_up(argv[i], &arch) ? json_of_fields(arch_fields, &arch, &err) : json_null();
        json_write(&line, facts, JSON_ONE_LINE);
        json_decref(facts);
        if (!buffer_check(&line, &err))
            return 1;
        puts(line.text);
        buffer_free(&line);
    }
    return 0;
}
