#include "api/arguments.h"

#include <string.h>

#include "cmd/option_parser.h"
#include "cmd/option_table.h"
#include "core/memory.h"
#include "core/random.h"

/* Options for files that the program writes, or whose place the call's data takes. */
static const char FOR_THE_PROGRAM[] =
    "--train --test --subject --query --init --output --centers "
    "--contiguous --checkpoint --checkpoint-every --dry-run --ranks";

/* Options that only say what to do with the distances. Any other counts as a setting, so a new
 * option can at worst make kept data load again. */
static const char AFTER_LOADING[] =
    "-k --paths --vote --ties --probabilities --with-labels --store --quiet --top --max-distance "
    "--exclusion --min-mapq --unmapped";

static bool is_listed(const char *list, struct text name)
{
    for (struct text rest = text_of(list); rest.begin;)
        if (text_equals(text_split(&rest, ' '), name))
            return true;
    return false;
}

/* Writes "--name=value" to `word`. */
static int translate(const char *given, char *word, struct error *err)
{
    char *name_end = word + 2 + strcspn(given, "=");
    stpcpy(stpcpy(word, "--"), given);
    for (char *c = word; c < name_end; c++)
        *c = (char)(*c == '_' ? '-' : *c);
    if (name_end == word + 2 || word[2] == '-')
        return fail(err, ERR_USAGE, "the option '%s' is not name=value or name, without dashes",
                    given);
    const struct text name = {word, name_end};
    if (is_listed(FOR_THE_PROGRAM, name))
        return fail(err, ERR_USAGE,
                    "%.*s is only for the program, since a call takes its data as arguments and "
                    "returns its result; drop it",
                    TEXT_EXCERPT(name));
    return 0;
}

/* NULL if the command has none of that name. */
static const struct option *option_named(const struct command *command, struct text name)
{
    for (const struct option *option = option_table; option < option_table + option_count; option++)
        if ((option->group & command->groups) &&
            (text_equals(name, text_of(option->name)) ||
             (option->alias && text_equals(name, text_of(option->alias)))))
            return option;
    return NULL;
}

/* Deals with the values that the command line lacks: an empty one, and a switch's truth. Returns
 * whether `word` is to be parsed. An unknown name always is, so that the parser refuses it. */
static bool settle_value(const struct command *command, char *word)
{
    char *equals = strchr(word, '=');
    if (!equals)
        return true;
    const struct text value = text_of(equals + 1);
    const bool is_empty = text_size(value) == 0, is_true = is_listed("true 1", value);
    if (!is_empty && !is_true && !is_listed("false 0", value))
        return true;
    const struct option *option = option_named(command, (struct text){word, equals});
    if (option && option->value)
        return !is_empty;
    *equals = '\0';
    return !option || is_true;
}

int arguments_parse(const struct command *command, const char *const *given,
                    struct options *options, void **storage, struct error *err)
{
    int64_t count = 0, size = sizeof(char *);
    for (; given && given[count]; count++)
        size += (int64_t)(sizeof(char *) + sizeof "--" + strlen(given[count]));
    char **words = (char **)(*storage = allocate(size, 1, "the options", err));
    if (!words)
        return ERR_RESOURCE;
    char *next = (char *)(words + count + 1);
    int rc = 0;
    for (int64_t i = 0, kept = 0; i < count && !rc; i++, next += strlen(next) + 1)
        if (!(rc = translate(given[i], next, err)) && settle_value(command, next))
            words[kept++] = next;
    struct command without_operands = *command;
    without_operands.fewest_operands = 0;
    return rc ? rc : options_parse(&without_operands, words, options, err);
}

uint64_t arguments_settings(const struct options *options)
{
    uint64_t hash = 0;
    for (int i = 0; i < option_count; i++) {
        const struct text name =
            options->given[i] ? text_of(option_table[i].name) : (struct text){0};
        /* A sum, since commands have their own rows for some options, in another order. */
        if (name.begin && !is_listed(AFTER_LOADING, name))
            hash += mix64(mix64(text_hash(name)) + text_hash(text_of(options->given[i])));
    }
    return hash;
}
