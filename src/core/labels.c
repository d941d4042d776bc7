#include "core/labels.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/number.h"
#include "core/range.h"

static bool parse_integer(struct text text, int64_t *value)
{
    bool negative = text.begin < text.end && *text.begin == '-';
    if (negative || (text.begin < text.end && *text.begin == '+'))
        text.begin++;
    if (!number_parse_count(text, value))
        return false;
    *value = negative ? -*value : *value;
    return true;
}

/* Numbers get one spelling. Those too large for a double to tell apart stay as they were written.
 */
static struct text canonical(struct text label, char spelling[NUMBER_TEXT_SIZE])
{
    int64_t integer = 0;
    double real = 0;
    if (!parse_integer(label, &integer)) {
        if (!number_parse(label, &real) || !(fabs(real) < 0x1p53))
            return label;
        if (real != floor(real))
            return text_of(number_text(real, spelling));
        integer = (int64_t)real;
    }
    return (struct text){spelling, number_write_integer(integer, spelling)};
}

/* A slot holds class + 1 in its low half, and the high half of its name's hash. The hash lets a
 * search pass over other names without loading them. */
static const uint64_t CLASS_BITS = UINT32_MAX;

static int64_t class_in(uint64_t slot)
{
    return (int64_t)(slot & CLASS_BITS) - 1;
}

/* The first slot from index `at` on that is empty or has this hash. */
static uint64_t *next_candidate(const struct labels *labels, uint64_t hash, uint64_t at)
{
    for (;; at++) {
        uint64_t *slot = &labels->slots[at & (uint64_t)(labels->slot_count - 1)];
        if (*slot == 0 || (*slot ^ hash) <= CLASS_BITS)
            return slot;
    }
}

/* The slot that holds `name`, or the empty one where it belongs. */
static uint64_t *find_slot(const struct labels *labels, struct text name, uint64_t hash)
{
    uint64_t *slot = next_candidate(labels, hash, hash);
    while (*slot && !text_equals(text_of(labels->names[class_in(*slot)]), name))
        slot = next_candidate(labels, hash, (uint64_t)(slot - labels->slots) + 1);
    return slot;
}

static uint64_t slot_for(int64_t class, uint64_t hash)
{
    return (hash & ~CLASS_BITS) | (uint64_t)(class + 1);
}

static int make_room(struct labels *labels, struct error *err)
{
    int32_t *classes =
        grow(labels->classes, &labels->capacity, labels->count + 1, sizeof *classes, "labels", err);
    if (!classes)
        return ERR_RESOURCE;
    labels->classes = classes;
    char **names = grow(labels->names, &labels->name_capacity, labels->class_count + 1,
                        sizeof *names, "labels", err);
    if (!names)
        return ERR_RESOURCE;
    labels->names = names;
    if (2 * labels->class_count < labels->slot_count)
        return 0;
    int64_t slot_count = max64(16, 2 * labels->slot_count);
    uint64_t *slots = allocate(slot_count, sizeof *slots, "labels", err);
    if (!slots)
        return ERR_RESOURCE;
    free(labels->slots);
    labels->slots = slots;
    labels->slot_count = slot_count;
    for (int64_t i = 0; i < labels->class_count; i++) {
        const uint64_t hash = text_hash(text_of(names[i]));
        *find_slot(labels, text_of(names[i]), hash) = slot_for(i, hash);
    }
    return 0;
}

int labels_append_name(struct labels *labels, struct text name, struct error *err)
{
    if (text_size(name) == 0 || memchr(name.begin, '\0', text_size(name)))
        return fail(err, ERR_INPUT, "series %" PRId64 " has no label; give it one, or drop it",
                    labels->count);
    int rc = make_room(labels, err);
    if (rc)
        return rc;
    const uint64_t hash = text_hash(name);
    uint64_t *slot = find_slot(labels, name, hash);
    if (*slot == 0) {
        if (labels->class_count == INT32_MAX)
            return fail(
                err, ERR_INPUT,
                "has more than 2^31 classes; if its first column is not labels, use --labels none");
        labels->names[labels->class_count] = copy_text(name.begin, text_size(name), err);
        if (!labels->names[labels->class_count])
            return ERR_RESOURCE;
        *slot = slot_for(labels->class_count++, hash);
    }
    labels->classes[labels->count++] = (int32_t)class_in(*slot);
    return 0;
}

int labels_append(struct labels *labels, struct text label, struct error *err)
{
    char spelling[NUMBER_TEXT_SIZE];
    return labels_append_name(labels, canonical(text_trim(label), spelling), err);
}

int labels_append_class(struct labels *labels, int32_t known, struct error *err)
{
    const int rc = labels->count < labels->capacity ? 0 : make_room(labels, err);
    if (!rc)
        labels->classes[labels->count++] = known;
    return rc;
}

int labels_append_all(struct labels *labels, const struct labels *more, struct error *err)
{
    int rc = 0;
    for (int64_t i = 0; i < more->count && !rc; i++)
        rc = labels_append_name(labels, text_of(labels_name_of(more, i)), err);
    return rc;
}

int64_t labels_find_text(const struct labels *labels, struct text name)
{
    return labels->slots ? class_in(*find_slot(labels, name, text_hash(name))) : NO_CLASS;
}

void labels_prefetch(const struct labels *labels, const struct text *names, int count,
                     int64_t *classes)
{
    uint64_t hashes[MOST_PREFETCHED_LABELS];
    for (int i = 0; i < count; i++) {
        hashes[i] = text_hash(names[i]);
        __builtin_prefetch(&labels->slots[hashes[i] & (uint64_t)(labels->slot_count - 1)]);
    }
    for (int i = 0; i < count; i++) {
        classes[i] = max64(class_in(*next_candidate(labels, hashes[i], hashes[i])), 0);
        __builtin_prefetch(&labels->names[classes[i]]);
    }
    for (int i = 0; i < count; i++)
        __builtin_prefetch(labels->names[classes[i]]);
}

int64_t labels_find(const struct labels *labels, const char *name)
{
    return labels_find_text(labels, text_of(name));
}

bool label_as_integer(const char *name, int64_t *value)
{
    return parse_integer(text_of(name), value);
}

int label_compare(const char *a, const char *b)
{
    double x = 0, y = 0;
    bool a_is_number = number_parse(text_of(a), &x) && isfinite(x),
         b_is_number = number_parse(text_of(b), &y) && isfinite(y);
    if (a_is_number != b_is_number)
        return a_is_number ? -1 : 1;
    return a_is_number && x != y ? (x > y) - (x < y) : strcmp(a, b);
}

static int by_name(const void *a, const void *b, void *names)
{
    return label_compare(((char **)names)[*(const int64_t *)a],
                         ((char **)names)[*(const int64_t *)b]);
}

int64_t *labels_in_order(const struct labels *labels, struct error *err)
{
    const int64_t count = labels->class_count;
    int64_t *classes = allocate(2 * count, sizeof *classes, "labels", err);
    if (!classes)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        classes[i] = i;
    qsort_r(classes, (size_t)count, sizeof *classes, by_name, (void *)labels->names);
    for (int64_t place = 0; place < count; place++)
        classes[count + classes[place]] = place;
    return classes;
}

int labels_parse_numbers(struct labels *labels, struct error *err)
{
    if (!(labels->numbers = allocate(labels->class_count, sizeof *labels->numbers, "labels", err)))
        return ERR_RESOURCE;
    for (int64_t i = 0; i < labels->class_count; i++)
        if (!number_parse(text_of(labels->names[i]), &labels->numbers[i]))
            labels->numbers[i] = NAN;
    return 0;
}

bool labels_are_integers(const struct labels *labels)
{
    int64_t value = 0;
    char spelling[NUMBER_TEXT_SIZE];
    for (int64_t i = 0; i < labels->class_count; i++)
        if (!label_as_integer(labels->names[i], &value) ||
            !text_is(canonical(text_of(labels->names[i]), spelling), labels->names[i]))
            return false;
    return true;
}

int64_t *labels_class_sizes(const struct labels *labels, struct error *err)
{
    int64_t *sizes = allocate(labels->class_count, sizeof *sizes, "class sizes", err);
    for (int64_t i = 0; i < labels->count && sizes; i++)
        sizes[labels->classes[i]]++;
    return sizes;
}

size_t labels_longest_name(const struct labels *labels)
{
    size_t longest = 1;
    for (int64_t i = 0; i < labels->class_count; i++)
        if (strlen(labels->names[i]) > longest)
            longest = strlen(labels->names[i]);
    return longest;
}

void labels_free(struct labels *labels)
{
    if (labels->is_borrowed)
        *labels = (struct labels){0};
    for (int64_t i = 0; i < labels->class_count; i++)
        free(labels->names[i]);
    free(labels->names);
    free(labels->classes);
    free(labels->slots);
    free(labels->numbers);
    *labels = (struct labels){0};
}
