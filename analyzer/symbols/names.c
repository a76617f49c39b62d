#include "analyzer/symbols/names.h"

#include "analyzer/symbols/symbols.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty declares it again, differently */
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEMANGLED_LENGTH = 16 << 10 };

#define DIGITS "0123456789"

struct spelling {
    const char *from, *to;
};

/* Replaced where a word starts. The first match wins. */
static const struct spelling spellings[] = {
    {"(anonymous namespace)::", ""},
    {"{anonymous}::", ""},
    {"__cxx11::", ""},
    {"__1::", ""},
    {"non-virtual thunk to ", ""},
    {"virtual thunk to ", ""},
    {"covariant return thunk to ", ""},
    {"long long unsigned int", "unsigned long long"},
    {"long long int", "long long"},
    {"long unsigned int", "unsigned long"},
    {"long int", "long"},
    {"short unsigned int", "unsigned short"},
    {"short int", "short"},
    {"__int128 unsigned", "unsigned __int128"},
};

/* A longer one comes before its prefix. Their brackets must not be taken for nesting. */
static const char *const operators[] = {"()", "[]",      "<=>",    "<<=",        ">>=",      "->*",
                                        "<<", ">>",      "<=",     ">=",         "->",       "<",
                                        ">",  " new []", " new[]", " delete []", " delete[]"};

static bool is_word(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '$' || (c & 0x80);
}

static bool starts_with_word(const char *text, const char *word)
{
    return g_str_has_prefix(text, word) && !is_word(text[strlen(word)]);
}

static bool skip(const char **at, const char *prefix)
{
    if (strncmp(*at, prefix, strlen(prefix)) != 0)
        return false;
    *at += strlen(prefix);
    return true;
}

static const char *skip_operator(const char **at)
{
    const char *rest = *at;
    if (!skip(&rest, "operator"))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
        if (skip(&rest, operators[i])) {
            *at = rest + g_str_has_prefix(rest, " <");
            return operators[i];
        }
    return NULL;
}

/* Just past the bracket that closes the one at `at`. Inside parentheses, '<' and '>' may be
 * comparisons or arrows. */
static const char *group_end(const char *at)
{
    int rounds = 0, others = 0;
    do {
        if (skip_operator(&at))
            continue;
        if (*at == '(' || *at == ')')
            rounds += *at == '(' ? 1 : -1;
        else if (!rounds && strchr("<[{", *at))
            others++;
        else if (!rounds && strchr(">]}", *at))
            others--;
        at++;
    } while (*at && (rounds > 0 || others > 0));
    return at;
}

static bool respell(GString *name, const char **at)
{
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        if (skip(at, spellings[i].from)) {
            g_string_append(name, spellings[i].to);
            return true;
        }
    return false;
}

static bool copy_operator(GString *name, const char **at)
{
    const char *symbol = skip_operator(at);
    if (!symbol)
        return false;
    g_string_append_printf(name, "operator%s", symbol);
    if (g_str_has_suffix(symbol, " []"))
        g_string_erase(name, (gssize)(name->len - strlen(" []")), 1);
    return true;
}

static bool copy_unnamed(GString *name, const char **at)
{
    bool gcc_lambda = g_str_has_prefix(*at, "{lambda") || g_str_has_prefix(*at, "<lambda");
    if (gcc_lambda || g_str_has_prefix(*at, "{unnamed")) {
        g_string_append(name, gcc_lambda ? LAMBDA_NAME : UNNAMED_NAME);
        *at = group_end(*at);
        return true;
    }
    bool clang_lambda = skip(at, "$_");
    if (!clang_lambda && !skip(at, "._anon_"))
        return false;
    g_string_append(name, clang_lambda ? LAMBDA_NAME : UNNAMED_NAME);
    *at += strspn(*at, DIGITS);
    return true;
}

/* What calls a lambda is the lambda: its operator(), and the thunk behind a function pointer. */
static bool skip_lambda_call(const GString *name, const char **at)
{
    if (name->len < strlen(LAMBDA_NAME) ||
        strcmp(name->str + name->len - strlen(LAMBDA_NAME), LAMBDA_NAME) != 0 ||
        !(skip(at, "::operator()") || skip(at, "::_FUN") || skip(at, "::__invoke")))
        return false;
    if (**at == '<')
        *at = group_end(*at);
    return true;
}

static void copy_word(GString *name, const char **at)
{
    if (g_ascii_isdigit(**at)) { /* the demangler writes "3ul" for DWARF's "3" */
        size_t length = strspn(*at, DIGITS);
        g_string_append_len(name, *at, (gssize)length);
        *at += length + strspn(*at + length, "ulUL");
        return;
    }
    do
        g_string_append_c(name, *(*at)++);
    while (is_word((*at)[-1]) && is_word(**at));
}

static void copy_template_arguments(GString *name, const char **at)
{
    const char *end = group_end(*at);
    size_t start = name->len;
    bool plain = true;
    g_string_append_c(name, *(*at)++);
    while (plain && *at < end - 1) {
        if (respell(name, at))
            continue;
        plain = !starts_with_word(*at, "const") && !starts_with_word(*at, "volatile") &&
                **at != '$' && (is_word(**at) || strchr(":, -", **at));
        if (plain)
            copy_word(name, at);
    }
    if (!plain)
        g_string_truncate(name, start);
    g_string_append(name, plain ? ">" : "<...>");
    *at = end;
}

static void skip_parameters(GString *name, const char **at, enum name_kind kind)
{
    *at = group_end(*at);
    while (skip(at, " const") || skip(at, " volatile") || skip(at, " &&") || skip(at, " &"))
        ;
    if (kind == NAME_OF_DATA)
        g_string_append(name, "()");
}

char *name_from_text(const char *text, enum name_kind kind)
{
    GString *name = g_string_new(NULL);
    for (const char *at = text; *at;) {
        if (respell(name, &at) || skip_lambda_call(name, &at) || copy_operator(name, &at) ||
            copy_unnamed(name, &at))
            continue;
        if (g_str_has_prefix(at, "[abi:"))
            at = group_end(at);
        else if (*at == '<')
            copy_template_arguments(name, &at);
        else if (*at == '(')
            skip_parameters(name, &at, kind);
        else
            copy_word(name, &at);
    }
    return g_string_free(name, false);
}

/* Other dots stay: they are part of Go's and Rust's names. */
static void cut_clone_suffixes(char *symbol)
{
    static const char *const suffixes[] = {
        "isra",       "cold",   "part",   "constprop",   "llvm",    "lto_priv",
        "localalias", "__uniq", "__part", "specialized", "argprom", NULL,
    };
    for (char *dot; (dot = strrchr(symbol, '.')) && dot != symbol; *dot = '\0')
        if (dot[1 + strspn(dot + 1, DIGITS)] && !g_strv_contains(suffixes, dot + 1))
            break;
}

static char *plain_name(const char *symbol, enum name_kind kind)
{
    skip(&symbol, "__GI_");
    /* In C, clang names a function's static "function.variable", and gcc "variable.0". */
    const char *dot = strrchr(symbol, '.');
    return g_strdup(kind == NAME_OF_DATA && dot && dot[1] ? dot + 1 : symbol);
}

/* gcc counts the variable that a lambda initialises as its scope, marked by "M". clang does not. */
static void cut_initialised_variable(char *name, const char *symbol)
{
    char *end = strstr(name, "::" LAMBDA_NAME), *start = end;
    if (!end)
        return;
    while (start > name && is_word(start[-1]))
        start--;
    int length = (int)(end - start);
    g_autofree char *marked = g_strdup_printf("%d%.*sMUl", length, length, start);
    if (strstr(symbol, marked))
        memmove(start, end + strlen("::"), strlen(end + strlen("::")) + 1);
}

struct demangling {
    GString *text;
    jmp_buf stop;
};

static void add_demangled(const char *piece, size_t size, void *context)
{
    struct demangling *demangling = context;
    if (g_string_append_len(demangling->text, piece, (gssize)size)->len > MAX_DEMANGLED_LENGTH)
        longjmp(demangling->stop, 1);
}

/* Back references let a short name spell gigabytes. This form of the demangler uses only the stack,
 * so it can be left half way. */
static char *demangle_cxx(const char *mangled, int options)
{
    struct demangling demangling = {.text = g_string_new(NULL)};
    if (setjmp(demangling.stop))
        return g_string_free(g_string_append(demangling.text, "..."), false);
    bool known = cplus_demangle_v3_callback(mangled, options, add_demangled, &demangling);
    return g_string_free(demangling.text, !known);
}

char *name_from_symbol(const char *mangled, enum name_kind kind)
{
    g_autofree char *symbol = g_strndup(mangled, strcspn(mangled, "@"));
    cut_clone_suffixes(symbol);
    char *rust = rust_demangle(symbol, DMGL_NO_OPTS);
    char *cxx = !rust && g_str_has_prefix(symbol, "_Z") ? demangle_cxx(symbol, DMGL_ANSI) : NULL;
    char *name = rust ? g_strdup(rust) : cxx ? name_from_text(cxx, kind) : plain_name(symbol, kind);
    cut_initialised_variable(name, symbol);
    free(rust);
    g_free(cxx);
    return name;
}

char *symbols_demangle_type(const char *mangled)
{
    skip(&mangled, "*"); /* gcc's mark for a type that is local to one file */
    char *name = demangle_cxx(mangled, DMGL_TYPES | DMGL_PARAMS | DMGL_ANSI);
    return name ? name : g_strdup(mangled);
}
