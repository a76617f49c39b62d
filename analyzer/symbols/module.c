#include "analyzer/symbols/module.h"

#include <glib.h>

void module_free(struct module *module)
{
    g_free(module->path);
    g_free(module->build_id);
    g_free(module);
}
