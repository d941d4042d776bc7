#include "core/copy_finder.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/vectorised.h"

/* A thread takes a task, makes keys a piece at a time, and skips the runs that hold no query's. */
enum { KEY_BITS = COPY_KEY_BITS, TASK_SAMPLES = 1 << 16, PIECE_KEYS = 1 << 12, RUN_KEYS = 1 << 7 };

/* Where rounding exceeds this share of a window's range, it no longer excuses a difference. */
static const double MOST_ROUNDING = 1e-3;

/* A step below this share of a query's range could be rounded away in a copy. */
static const double FRAGILE_STEP = 1e-5;

/* One channel of a query. */
struct trace {
    enum precision precision;
    const void *values;
    int64_t length, least, greatest; /* the last two are positions */
};

struct entry {
    struct trace trace;     /* of the indexed channel */
    int64_t query, key_end; /* the key covers the steps up to the sample `key_end` */
    int32_t channel, bits;
    uint32_t key; /* a 1 for each step that rises; the latest is lowest */
};

_Static_assert(sizeof(struct entry) <= COPY_FINDER_BYTES, "the header states an entry's size");

struct copy_finder {
    const struct series_set *queries;
    const struct shape *records;
    struct copy_rule rule;
    struct entry *entries; /* by channel, bits and key */
    int64_t count;
};

static double trace_at(const struct trace *trace, int64_t t)
{
    return sample_at(trace->precision, trace->values, t);
}

static struct trace trace_of(const struct series_set *queries, int64_t query, int64_t channel)
{
    const int64_t length = shape_length(&queries->shape, query);
    const size_t offset = (size_t)(channel * length) * precision_size(queries->precision);
    struct trace trace = {queries->precision, (char *)series_values(queries, query) + offset,
                          length, 0, 0};
    for (int64_t t = 1; t < length; t++) {
        trace.least = trace_at(&trace, t) < trace_at(&trace, trace.least) ? t : trace.least;
        trace.greatest =
            trace_at(&trace, t) > trace_at(&trace, trace.greatest) ? t : trace.greatest;
    }
    return trace;
}

/* The gain and the offset follow from the extremes, so most windows fail at their first sample. */
static bool trace_fits(const struct trace *trace, const void *window, double slack)
{
    const double low = trace_at(trace, trace->least), high = trace_at(trace, trace->greatest);
    const double bottom = sample_at(trace->precision, window, trace->least),
                 top = sample_at(trace->precision, window, trace->greatest), range = top - bottom;
    if (high > low && range <= 0)
        return false;
    const double gain = high > low ? range / (high - low) : 0;
    const double rounding =
        (trace->precision == PRECISION_F32 ? 2 * FLT_EPSILON : 16 * DBL_EPSILON) *
        (fmax(top, -bottom) + gain * fmax(high, -low));
    const double tolerance = slack * range + fmin(rounding, MOST_ROUNDING * range);
    for (int64_t t = 0; t < trace->length; t++)
        if (!(fabs(sample_at(trace->precision, window, t) - bottom -
                   gain * (trace_at(trace, t) - low)) <= tolerance))
            return false;
    return true;
}

bool copy_is_at(const struct recording *signal, int64_t start, const struct series_set *queries,
                int64_t query, struct copy_rule rule)
{
    for (int64_t c = 0; c < signal->channels; c++) {
        const struct trace trace = trace_of(queries, query, c);
        if (!trace_fits(&trace, recording_at(signal, c, start), rule.slack))
            return false;
    }
    return true;
}

static double step_to(const struct trace *trace, int64_t t)
{
    return trace_at(trace, t) - trace_at(trace, t - 1);
}

/* A good key has no step that a copy might lack, and many turns, which smooth signals seldom
 * have. */
static int64_t worth_in_a_key(const struct trace *trace, int64_t t, double slack)
{
    const double step = step_to(trace, t);
    const double range = trace_at(trace, trace->greatest) - trace_at(trace, trace->least);
    if (fabs(step) < (2 * slack + FRAGILE_STEP) * range)
        return step == 0 ? -1 : -2 * KEY_BITS;
    return t > 1 && (step > 0) != (step_to(trace, t - 1) > 0);
}

static void choose_key(struct entry *entry, double slack)
{
    const struct trace *trace = &entry->trace;
    entry->bits = (int32_t)min64(trace->length - 1, KEY_BITS);
    uint32_t rises = 0;
    for (int64_t t = 1, worth = 0, best = INT64_MIN; t < trace->length; t++) {
        rises = rises << 1 | (step_to(trace, t) > 0);
        worth += worth_in_a_key(trace, t, slack);
        worth -= t > entry->bits ? worth_in_a_key(trace, t - entry->bits, slack) : 0;
        if (t >= entry->bits && worth > best) {
            best = worth;
            entry->key = rises & ((1U << entry->bits) - 1);
            entry->key_end = t;
        }
    }
}

/* Indexes a query by the first of its channels that changes often enough. If none does, the entry
 * has no bits. */
static struct entry entry_of(const struct copy_finder *self, int64_t query)
{
    for (int32_t c = 0; c < self->queries->shape.channels; c++) {
        struct entry entry = {trace_of(self->queries, query, c), query, .channel = c};
        int64_t changes = 0;
        for (int64_t t = 1; t < entry.trace.length; t++)
            changes += step_to(&entry.trace, t) != 0;
        if (changes >= self->rule.fewest_changes) {
            choose_key(&entry, self->rule.slack);
            return entry;
        }
    }
    return (struct entry){0};
}

static int by_key(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return a->channel != b->channel ? compare64(a->channel, b->channel)
           : a->bits != b->bits     ? compare64(a->bits, b->bits)
                                    : compare64(a->key, b->key);
}

int copy_finder_open(const struct series_set *queries, const struct shape *records,
                     struct copy_rule rule, int threads, struct copy_finder **finder,
                     struct error *err)
{
    struct copy_finder *self = *finder = allocate(1, sizeof *self, "an index of the queries", err);
    if (!self)
        return ERR_RESOURCE;
    *self = (struct copy_finder){queries, records, rule,
                                 .entries = allocate(queries->shape.count, sizeof *self->entries,
                                                     "an index of the queries", err)};
    if (!self->entries)
        return ERR_RESOURCE;
    const bool is_large = shape_all_values(&queries->shape) > TASK_SAMPLES;
#pragma omp parallel for num_threads(threads) schedule(guided) if (is_large)
    for (int64_t q = 0; q < queries->shape.count; q++)
        self->entries[q] = entry_of(self, q);
    for (int64_t q = 0; q < queries->shape.count; q++)
        if (self->entries[q].bits > 0)
            self->entries[self->count++] = self->entries[q];
    qsort(self->entries, (size_t)self->count, sizeof *self->entries, by_key);
    return 0;
}

/* One pass over a channel of the signal, for the entries with one size of key in that channel. */
struct key_scan {
    const struct copy_finder *finder;
    const struct recording *signal;
    double *starts;
    const struct entry *first, *end;
    uint64_t has_key[(1 << KEY_BITS) / 64];
};

static void try_entry(const struct key_scan *self, const struct entry *entry, int64_t start)
{
    const struct copy_finder *finder = self->finder;
    const int64_t end = start + entry->trace.length;
    double known = 0;
#pragma omp atomic read
    known = self->starts[entry->query];
    if ((double)start >= known || start < self->signal->held.begin ||
        end > self->signal->held.end ||
        !trace_fits(&entry->trace, recording_at(self->signal, entry->channel, start),
                    finder->rule.slack) ||
        end > shape_start(finder->records, shape_find(finder->records, start) + 1) ||
        !copy_is_at(self->signal, start, finder->queries, entry->query, finder->rule))
        return;
#pragma omp critical(copy_starts)
    if ((double)start < self->starts[entry->query]) {
#pragma omp atomic write
        self->starts[entry->query] = (double)start;
    }
}

static void try_key(const struct key_scan *self, uint32_t key, int64_t position)
{
    const struct entry *entry = self->first;
    for (const struct entry *above = self->end; entry < above;) {
        const struct entry *middle = entry + (above - entry) / 2;
        if (middle->key < key)
            entry = middle + 1;
        else
            above = middle;
    }
    for (; entry < self->end && entry->key == key; entry++)
        try_entry(self, entry, position - entry->key_end);
}

/* Sets `count` keys of `bits` steps; the first starts at `samples`. Each pass doubles the steps in
 * a key, and vectorises, which shifting in one step at a time would not. */
VECTORISED static void take_keys(enum precision precision, const void *samples, int64_t bits,
                                 int64_t count, uint16_t *keys)
{
    const float *floats = samples;
    const double *doubles = samples;
    uint16_t *rises = keys + KEY_BITS - bits; /* a shorter key starts with zeros */
    memset(keys, 0, KEY_BITS * sizeof *keys);
    if (precision == PRECISION_F32)
        for (int64_t i = 0; i < count + bits - 1; i++)
            rises[i] = floats[i + 1] > floats[i];
    else
        for (int64_t i = 0; i < count + bits - 1; i++)
            rises[i] = doubles[i + 1] > doubles[i];
    const uint16_t mask = (uint16_t)((1U << bits) - 1);
#pragma GCC unroll 4
    for (int64_t steps = 1; steps < KEY_BITS; steps *= 2)
        for (int64_t i = 0; i < count + KEY_BITS - 2 * steps; i++)
            keys[i] = (uint16_t)(keys[i] << steps | keys[i + steps]) & mask;
}

/* Whether a run of keys may hold an entry's. For a few entries, comparing vectors of keys with each
 * is quicker than looking up every key. */
VECTORISED static bool may_have_key(const struct key_scan *self, const uint16_t keys[RUN_KEYS])
{
    enum { FEW_ENTRIES = 8 };
    uint16_t found = self->end - self->first > FEW_ENTRIES;
    for (const struct entry *entry = self->first; entry < self->end && !found; entry++)
        for (int i = 0; i < RUN_KEYS; i++)
            found |= keys[i] == (uint16_t)entry->key;
    return found;
}

/* Tries the keys that end at `positions`, which are at most PIECE_KEYS. */
static void scan_piece(const struct key_scan *self, struct range positions)
{
    const struct recording *signal = self->signal;
    const int64_t bits = self->first->bits, channel = self->first->channel;
    uint16_t keys[PIECE_KEYS + KEY_BITS];
    take_keys(signal->precision, recording_at(signal, channel, positions.begin - bits), bits,
              range_size(positions), keys);
    for (int64_t first = 0; first < range_size(positions); first += RUN_KEYS) {
        const struct range run = range_from(first, RUN_KEYS, range_size(positions));
        if (range_size(run) == RUN_KEYS && !may_have_key(self, keys + first))
            continue;
        for (int64_t i = run.begin; i < run.end; i++)
            if (self->has_key[keys[i] / 64] >> keys[i] % 64 & 1)
                try_key(self, keys[i], positions.begin + i);
    }
}

static void scan_task(const struct key_scan *self, struct range positions)
{
    for (int64_t at = positions.begin; at < positions.end; at += PIECE_KEYS)
        scan_piece(self, range_from(at, PIECE_KEYS, positions.end));
}

void copy_finder_scan(const struct copy_finder *self, const struct recording *signal, int threads,
                      double *starts)
{
    const struct range held = signal->held;
    for (const struct entry *next = self->entries, *end = next + self->count; next < end;) {
        struct key_scan scan = {self, signal, .first = next};
        scan.starts = starts;
        for (; next < end && next->channel == scan.first->channel && next->bits == scan.first->bits;
             next++)
            scan.has_key[next->key / 64] |= (uint64_t)1 << next->key % 64;
        scan.end = next;
#pragma omp parallel for num_threads(threads) schedule(dynamic) if (range_size(held) > TASK_SAMPLES)
        for (int64_t at = held.begin + scan.first->bits; at < held.end; at += TASK_SAMPLES)
            scan_task(&scan, range_from(at, TASK_SAMPLES, held.end));
    }
}

int copy_finder_list_probes(const struct copy_finder *self, struct copy_probes *probes,
                            struct error *err)
{
    *probes = (struct copy_probes){
        allocate(self->count, sizeof *probes->items, "an index of the queries", err), self->count,
        self->rule.slack + 2 * MOST_ROUNDING};
    for (int64_t i = 0; i < self->count && probes->items; i++) {
        const struct entry *entry = &self->entries[i];
        const struct trace *trace = &entry->trace;
        const double low = trace_at(trace, trace->least), high = trace_at(trace, trace->greatest);
        struct copy_probe *probe = &probes->items[i];
        *probe = (struct copy_probe){entry->channel, entry->bits, entry->key,
                                     .least = trace->least - entry->key_end,
                                     .greatest = trace->greatest - entry->key_end};
        for (int back = 0; back <= entry->bits; back++)
            probe->levels[back] = (trace_at(trace, entry->key_end - back) - low) / (high - low);
    }
    return probes->items ? 0 : ERR_RESOURCE;
}

void copy_finder_close(struct copy_finder *self)
{
    if (self)
        free(self->entries);
    free(self);
}
