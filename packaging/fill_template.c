/* Usage: fill_template TEMPLATE OUTPUT
 * Writes the man page or a completion script, replacing each @NAME@ of `parts` with text made from
 * the tables that the command itself parses by. */
#include "analyzer/cli/commands.h"
#include "analyzer/cli/option_types.h"

static bool takes_folder(const struct option_row *row)
{
    return g_strcmp0(row->value, "DIR") == 0;
}

static bool takes_file(const struct option_row *row)
{
    return g_strcmp0(row->value, "FILE") == 0;
}

/* The words that an option accepts, separated by spaces; null if it takes other values. */
static char *choices(const struct option_row *row)
{
    bool has_words = row->type == &type_choice || row->type == &type_set;
    return has_words ? g_strdelimit(g_strdup(row->value), "|,", ' ') : NULL;
}

static void write_version(GString *out)
{
    g_string_append(out, EXITSAN_VERSION);
}

static void write_command_names(GString *out)
{
    for (const struct command *command = commands; command->name; command++)
        g_string_append_printf(out, "%s%s", command == commands ? "" : " ", command->name);
}

static void man_synopsis(GString *out)
{
    for (const struct command *command = commands; command->name; command++)
        g_string_append_printf(out, "\n.TP\n\\fBexitsan\\fR %s\\fB%s\\fR%s [OPTIONS] %s\n%s",
                               command == commands ? "[" : "", command->name,
                               command == commands ? "]" : "", command->operands, command->help);
    g_string_replace(out, "-", "\\-", 0);
}

static void man_option(GString *out, const struct option_row *row)
{
    g_string_append(out, "\n.TP\n");
    if (row->letter)
        g_string_append_printf(out, "\\fB-%c\\fR, ", row->letter);
    g_string_append_printf(out, "\\fB--%s\\fR", row->name);
    if (row->type->shape == SHAPE_OPTIONAL_VALUE)
        g_string_append_printf(out, "[=\\fI%s\\fR]", row->value);
    else if (row->type->shape == SHAPE_VALUE)
        g_string_append_printf(out, "=\\fI%s\\fR", row->value);
    g_string_append_printf(out, "\n%s", row->help);
    if (row->default_text)
        g_string_append_printf(out, " (default %s)", row->default_text);
    if (row->scope == FOR_ALL)
        return;
    const char *separator = "\n.br\nFor: ";
    for (const struct command *command = commands; command->name; command++)
        if (row->scope & command->scope) {
            g_string_append_printf(out, "%s%s", separator, command->name);
            separator = ", ";
        }
}

static void man_options(GString *out)
{
    for (const struct option_row *row = option_rows; row->name; row++)
        man_option(out, row);
    g_string_replace(out, "-", "\\-", 0);
}

/* The arms of a shell's `case`, each of which sets `flags` to one command's options. */
static void write_flags(GString *out, void (*write_flag)(GString *, const struct option_row *))
{
    for (const struct command *command = commands; command->name; command++) {
        g_string_append_printf(out, "%s) flags=(", command->name);
        for (const struct option_row *row = option_rows; row->name; row++)
            if (row->scope & command->scope)
                write_flag(out, row);
        g_string_append(out, "\n    ) ;;\n    ");
    }
}

static void bash_flag(GString *out, const struct option_row *row)
{
    g_string_append_printf(out, "\n        --%s%s", row->name,
                           row->type->shape == SHAPE_VALUE ? "=" : "");
}

static void bash_flags(GString *out)
{
    write_flags(out, bash_flag);
}

static void bash_values(GString *out)
{
    for (const struct option_row *row = option_rows; row->name; row++) {
        if (row->type->shape == SHAPE_BARE)
            continue;
        g_autofree char *words = choices(row);
        g_string_append_printf(out, "--%s", row->name);
        if (row->letter)
            g_string_append_printf(out, " | -%c", row->letter);
        if (takes_file(row) || takes_folder(row))
            g_string_append_printf(out, ") values=(-%c)", takes_file(row) ? 'f' : 'd');
        else
            g_string_append_printf(out, ") values=(-W '%s')", words ? words : "");
        g_string_append_printf(out, " needs_value=%d ;;\n    ", row->type->shape == SHAPE_VALUE);
    }
}

/* One specification for zsh's _arguments. */
static void zsh_specification(GString *out, const struct option_row *row, const char *flag)
{
    g_autofree char *words = choices(row);
    g_autoptr(GString) text = g_string_new(row->type->repeatable ? "*" : "");
    g_string_append_printf(text, "%s[%s]", flag, row->help);
    if (row->type->shape != SHAPE_BARE)
        g_string_append_printf(text, "%s:%s:", row->type->shape == SHAPE_OPTIONAL_VALUE ? ":" : "",
                               row->value);
    if (words)
        g_string_append_printf(text, "(%s)", words);
    else if (takes_file(row) || takes_folder(row))
        g_string_append(text, takes_file(row) ? "_files" : "_files -/");
    g_autofree char *quoted = g_shell_quote(text->str);
    g_string_append_printf(out, "\n        %s", quoted);
}

static void zsh_flag(GString *out, const struct option_row *row)
{
    static const char *const endings[] = {
        [SHAPE_BARE] = "", [SHAPE_OPTIONAL_VALUE] = "=-", [SHAPE_VALUE] = "="};
    g_autofree char *flag = g_strconcat("--", row->name, endings[row->type->shape], NULL);
    zsh_specification(out, row, flag);
    const char letter[] = {'-', row->letter, row->type->shape == SHAPE_VALUE ? '+' : '\0', '\0'};
    if (row->letter)
        zsh_specification(out, row, letter);
}

static void zsh_flags(GString *out)
{
    write_flags(out, zsh_flag);
}

static const struct {
    const char *name;
    void (*write)(GString *out);
} parts[] = {
    {"@VERSION@", write_version},     {"@COMMANDS@", write_command_names},
    {"@MAN_SYNOPSIS@", man_synopsis}, {"@MAN_OPTIONS@", man_options},
    {"@BASH_FLAGS@", bash_flags},     {"@BASH_VALUES@", bash_values},
    {"@ZSH_FLAGS@", zsh_flags},
};

int main(int count, char **words)
{
    if (count != 3) {
        complain("usage: fill_template TEMPLATE OUTPUT");
        return STATUS_BROKEN;
    }
    GError *error = NULL;
    g_autofree char *template = NULL;
    if (!g_file_get_contents(words[1], &template, NULL, &error))
        return give_up(error);
    g_autoptr(GString) text = g_string_new(template);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autoptr(GString) part = g_string_new(NULL);
        parts[i].write(part);
        g_string_replace(text, parts[i].name, g_strstrip(part->str), 0);
    }
    return g_file_set_contents(words[2], text->str, -1, &error) ? 0 : give_up(error);
}
