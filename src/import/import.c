#include "import/import.h"

#include "model/locate.h"

model_file *import_model(const char *name, import_wishes wishes, const vit22_observer *observer, vit22_error *err)
{
    (void)wishes;
    return locate_model(name, observer, err);
}
