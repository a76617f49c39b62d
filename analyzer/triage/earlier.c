#include "analyzer/triage/earlier.h"

#include "analyzer/error.h"
#include "analyzer/triage/saved_text.h"
#include "reports/escape.h"
#include "reports/json/codec.h"

enum { MAX_MEGABYTES = 1024 };

static bool parse_json(struct earlier *earlier, const char *name, const char *text, GError **error)
{
    const char *start = text + strspn(text, " \t\n");
    if (!*start)
        return FAIL(error, "%s is empty, so the run that should have written it did not end", name);
    if (*start != '{')
        return FAIL(error, "%s is not an exitsan JSON report: it does not start with '{'", name);
    json_error_t fault;
    earlier->document = json_loads(text, JSON_REJECT_DUPLICATES, &fault);
    if (earlier->document)
        return true;
    if (json_error_code(&fault) == json_error_premature_end_of_input ||
        (fault.position >= 0 && (size_t)fault.position >= strlen(text) &&
         json_error_code(&fault) == json_error_invalid_syntax && !g_str_has_suffix(text, "}")))
        return FAIL(error, "%s:%d: the JSON report is cut short", name, fault.line);
    g_autofree char *cause = escape_visible(fault.text);
    return FAIL(error, "%s:%d:%d: not valid JSON: %s", name, fault.line, fault.column, cause);
}

static bool check_schema(const json_t *document, const char *name, GError **error)
{
    const json_t *schema = json_object_get(document, "schema");
    if (json_number_value(schema) > REPORT_SCHEMA)
        return FAIL(error, "%s has schema %g, from a newer exitsan; this one reads schema %d", name,
                    json_number_value(schema), REPORT_SCHEMA);
    if (json_number_value(schema) == REPORT_SCHEMA)
        return true;
    return FAIL(
        error, "%s is not an exitsan JSON report: it has no \"schema\": %d%s", name, REPORT_SCHEMA,
        json_object_get(document, "$schema") && json_is_array(json_object_get(document, "runs"))
            ? " (it looks like SARIF; use the file that --json writes)"
            : "");
}

static bool check_processes(struct earlier *earlier, GError **error)
{
    earlier->processes = json_object_get(earlier->document, "processes");
    if (earlier->processes && !json_is_array(earlier->processes))
        return FAIL(error, "processes: expected a list");
    for (size_t i = 0; i < json_array_size(earlier->processes); i++)
        if (!json_is_number(json_object_get(json_array_get(earlier->processes, i), "pid")))
            return FAIL(error, "processes[%zu]: expected an object with a pid", i);
    return true;
}

static bool read_members(struct earlier *earlier, const char *name, GError **error)
{
    earlier->report = report_new();
    if (report_from_json(earlier->report, earlier->document, error) &&
        check_processes(earlier, error))
        return true;
    g_prefix_error(error, "%s: ", name);
    return false;
}

bool earlier_parse(struct earlier *earlier, const char *name, const char *bytes, size_t size,
                   GError **error)
{
    *earlier = (struct earlier){0};
    g_autofree char *text = saved_text_decode(name, bytes, size, error);
    if (text && parse_json(earlier, name, text, error) &&
        check_schema(earlier->document, name, error) && read_members(earlier, name, error))
        return true;
    earlier_deinit(earlier);
    return false;
}

bool earlier_load(struct earlier *earlier, const char *path, GError **error)
{
    g_autoptr(GString) bytes = saved_text_read(path, MAX_MEGABYTES, error);
    return bytes && earlier_parse(earlier, path, bytes->str, bytes->len, error);
}

void earlier_deinit(struct earlier *earlier)
{
    report_free(earlier->report);
    json_decref(earlier->document);
    *earlier = (struct earlier){0};
}
