#include "core/text.h"

#include <stdio.h>
#include <string.h>

#include "core/random.h"
#include <strings.h>

struct text text_of(const char *string)
{
    return (struct text){string, string + strlen(string)};
}

struct text text_trim(struct text text)
{
    while (text.begin < text.end && (*text.begin == ' ' || *text.begin == '\t'))
        text.begin++;
    while (text.begin < text.end && (text.end[-1] == ' ' || text.end[-1] == '\t'))
        text.end--;
    return text;
}

bool text_equals(struct text a, struct text b)
{
    return text_size(a) == text_size(b) && memcmp(a.begin, b.begin, text_size(a)) == 0;
}

uint64_t text_hash(struct text text)
{
    uint64_t hash = 0;
    for (const char *c = text.begin; c < text.end; c++)
        hash = mix64(hash + (unsigned char)*c);
    return hash;
}

bool text_is(struct text text, const char *word)
{
    return text_size(text) == strlen(word) && strncasecmp(text.begin, word, text_size(text)) == 0;
}

bool text_ends_with(struct text text, const char *suffix)
{
    size_t size = strlen(suffix);
    return text_size(text) >= size && text_is((struct text){text.end - size, text.end}, suffix);
}

struct text text_split(struct text *rest, char separator)
{
    const char *found = memchr(rest->begin, separator, text_size(*rest));
    struct text piece = {rest->begin, found ? found : rest->end};
    rest->begin = found ? found + 1 : NULL;
    return piece;
}

void text_append(char *list, size_t size, const char *separator, const char *item)
{
    size_t used = strlen(list);
    const char *const end = list + size, *const before = used ? separator : "";
    char *next = memccpy(list + used, before, '\0', size - used);
    if (!next || !memccpy(next - 1, item, '\0', (size_t)(end - next) + 1))
        memcpy(list + size - sizeof "...", "...", sizeof "...");
}
