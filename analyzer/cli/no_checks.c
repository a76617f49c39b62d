/* Lets the command link while analyzer/checks/ has no sources. */
#include "analyzer/checks/checks.h"

__attribute__((weak)) void check_process(const struct process *process G_GNUC_UNUSED,
                                         struct symbols *symbols G_GNUC_UNUSED,
                                         bool with_notes G_GNUC_UNUSED,
                                         GPtrArray *findings G_GNUC_UNUSED,
                                         GPtrArray *blind_spots G_GNUC_UNUSED)
{
}
