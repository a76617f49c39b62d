#include "analyzer/doctor/diagnosis.h"

static void remark_free(void *remark)
{
    g_free(((struct remark *)remark)->text);
    g_free(remark);
}

void diagnosis_init(struct diagnosis *diagnosis, struct symbols *symbols)
{
    *diagnosis = (struct diagnosis){.symbols = symbols,
                                    .remarks = g_ptr_array_new_with_free_func(remark_free)};
}

void diagnosis_deinit(struct diagnosis *diagnosis)
{
    g_ptr_array_unref(diagnosis->remarks);
}

void diagnosis_add(struct diagnosis *diagnosis, enum sight sight, const char *remedy,
                   const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct remark remark = {sight, g_strdup_vprintf(format, arguments), remedy};
    va_end(arguments);
    g_ptr_array_add(diagnosis->remarks, g_memdup2(&remark, sizeof remark));
}
