#include "tests/conformance/scans.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/metric_text.h"
#include "core/samples.h"
#include "tests/conformance/check.h"

enum { MOST_QUERIES = 3, MOST_STRETCHES = 6 };

enum signal_texture { NOISY_WALK, FEW_LEVELS, HIGH, SPIKES, FLATS, TINY, TEXTURES };

struct search {
    struct matching matching;
    int64_t channels, longest, most_positions;
    enum signal_texture texture;
    bool in_detail;
    bool is_full;      /* the most stretches, each with the most positions */
    bool measures_all; /* no window may be spared by its bound */
};

static double next_sample(enum signal_texture texture, double *walk)
{
    if (texture == FEW_LEVELS)
        return (double)between(0, 2);
    if (texture == SPIKES && between(0, 150) == 0)
        return 1e9;
    if (texture != FLATS || between(0, 40) == 0)
        *walk += random_normal(&generator);
    return texture == HIGH ? 1e6 + *walk : texture == TINY ? 1e-14 * *walk : *walk;
}

/* Each query is a piece of the subject with a little noise, so that bounds are tight. */
static int make_queries(const struct search *search, const struct recording *subject,
                        struct series_set *queries)
{
    struct shape shape = {.channels = search->channels};
    const int64_t shortest = metric_traits(&search->matching.metric)->takes_derivative ? 3 : 1;
    int64_t capacity = 0;
    int rc = 0;
    for (int64_t count = between(1, MOST_QUERIES); count > 0 && !rc; count--)
        rc = shape_append(&shape, &capacity, between(shortest, search->longest), &err);
    rc = rc ? rc
            : series_set_create(queries, &shape, (struct range){0, shape.count}, subject->precision,
                                &err);
    double *values = allocate(search->channels * search->longest, sizeof *values, "a query", &err);
    for (int64_t q = 0; q < shape.count && !rc && values; q++) {
        const int64_t length = shape_length(&shape, q);
        const int64_t at = between(subject->held.begin, subject->held.end - length);
        const double noise = search->texture == NOISY_WALK ? 0.3 : 0;
        for (int64_t c = 0; c < search->channels; c++) {
            for (int64_t t = 0; t < length; t++)
                values[c * length + t] =
                    sample_at(subject->precision, recording_at(subject, c, at), t) +
                    noise * random_normal(&generator);
            if (search->matching.metric.znorm)
                samples_znorm(values + c * length, length);
        }
        series_set_store(queries, q, values);
    }
    free(shape.starts);
    rc = values ? rc : ERR_RESOURCE;
    free(values);
    return rc;
}

static void make_stretches(const struct search *search, struct range held,
                           struct stretch *stretches, struct scan *scan)
{
    scan->count = search->is_full ? MOST_STRETCHES : between(1, MOST_STRETCHES);
    for (int64_t i = 0, hits = 0; i < scan->count; i++) {
        const int64_t query = between(0, scan->queries->shape.count - 1);
        const int64_t length = shape_length(&scan->queries->shape, query);
        const int64_t size =
            between(search->is_full ? search->most_positions : 1, search->most_positions);
        const int64_t last = held.end - size - (search->matching.windows ? length - 1 : 0);
        const int64_t first = clamp64(between(held.begin - 20, last + 20), held.begin, last);
        const int64_t halo = search->matching.windows ? 0 : between(0, 2 * length);
        stretches[i] = (struct stretch){query,
                                        max64(held.begin, first - halo),
                                        {first, first + size},
                                        between(1, between(0, 3) ? 4 * length : 2 * size),
                                        hits};
        hits += stretch_hits(&stretches[i], scan->in_detail);
    }
}

static int compare_scans(struct scanner *const scanners[2], const struct scan *scan,
                         const struct hit **wanted)
{
    const struct hit *got = NULL;
    int rc = scanners[0]->scan(scanners[0], scan, &got, &err);
    rc = rc ? rc : scanners[1]->scan(scanners[1], scan, wanted, &err);
    for (int64_t i = 0; i < scan_hits(scan) && !rc; i++) {
        const struct hit right = (*wanted)[i];
        if (got[i].cost != right.cost ||
            (isfinite(right.cost) && got[i].position != right.position))
            rc = fail(&err, ERR_OTHER, "hit %" PRId64 " is %a at %" PRId64 ", not %a at %" PRId64,
                      i, got[i].cost, got[i].position, right.cost, right.position);
    }
    return rc;
}

/* Once without thresholds, and once with each exactly at a cost that was found, or just below. */
static int check_scans(const struct search *search, struct scanner *const scanners[2],
                       const struct series_set *queries)
{
    struct terms terms[MOST_QUERIES];
    struct stretch stretches[MOST_STRETCHES];
    const struct shape *shape = &queries->shape;
    struct envelope_point *envelope = allocate(shape_values(shape, (struct range){0, shape->count}),
                                               sizeof *envelope, "envelope", &err);
    int rc = envelope ? 0 : ERR_RESOURCE;
    for (int64_t q = 0; q < shape->count && !rc; q++) {
        const int64_t widest = shape_length(shape, q) - 1;
        terms[q] = (struct terms){INFINITY,
                                  clamp64(between(-2, between(0, 1) ? 6 : 2 * widest), 0, widest)};
        rc = envelope_build(queries, q, terms[q].radius,
                            envelope + shape_values(shape, (struct range){0, q}), &err);
    }
    struct scan scan = {queries, terms, envelope, stretches, .in_detail = search->in_detail};
    make_stretches(search, scanners[0]->signal->held, stretches, &scan);
    const struct hit *hits = NULL;
    rc = rc ? rc : compare_scans(scanners, &scan, &hits);
    for (const struct stretch *one = stretches; one < stretches + scan.count && !rc; one++) {
        double cost = hits[one->first_hit + between(0, stretch_hits(one, scan.in_detail) - 1)].cost;
        terms[one->query].threshold = between(0, 3) ? cost : nextafter(cost, 0);
    }
    rc = rc ? rc : compare_scans(scanners, &scan, &hits);
    free(envelope);
    return rc;
}

static int check_search(struct search search)
{
    if (problems_seen++ % stride)
        return 0;
    struct recording subject = {0};
    struct series_set queries = {0};
    struct scanner *scanners[2] = {NULL, NULL};
    const int64_t begin = between(0, 1) * ((int64_t)5 << 30) + between(0, 7);
    const int64_t length = search.most_positions + 2 * search.longest + between(0, 50);
    int rc = recording_create(&subject, search.matching.metric.precision, search.channels,
                              (struct range){begin, begin + length}, &err);
    double walk = 0;
    for (int64_t i = 0; i < search.channels * length && !rc; i++)
        sample_store(subject.precision, subject.values, i, next_sample(search.texture, &walk));
    rc = rc ? rc : make_queries(&search, &subject, &queries);
    struct engine *const engines[] = {tested, reference};
    for (int i = 0; i < 2 && !rc; i++)
        rc = engines[i]->backend->open_scanner(engines[i], &subject, &search.matching, &scanners[i],
                                               &err);
    rc = rc ? rc : check_scans(&search, scanners, &queries);
    if (!rc && search.measures_all && scanners[0]->measured != scanners[1]->measured)
        rc = fail(&err, ERR_OTHER, "%" PRIu64 " of %" PRIu64 " windows were measured",
                  scanners[0]->measured, scanners[1]->measured);
    if (rc)
        error_prefix(&err, "search %" PRId64 " (%" PRId64 " channels, %s, texture %d%s)",
                     problems_seen, search.channels, precision_names[subject.precision],
                     search.texture, search.in_detail ? ", in detail" : "");
    scanner_close(scanners[0]);
    scanner_close(scanners[1]);
    series_set_free(&queries);
    free(subject.values);
    return rc;
}

/* Any 28 in turn have every kernel. */
static struct search numbered_search(int number)
{
    return (struct search){.matching.metric.precision = (enum precision)(number / 2 % 2),
                           .channels = max64(1, number % 7),
                           .longest = 70,
                           .most_positions = 600,
                           .texture = between(0, 1) ? NOISY_WALK : FEW_LEVELS,
                           .in_detail = number % 2};
}

static int free_ends(enum steps steps)
{
    int rc = 0;
    for (int i = 0; i < 112 && !rc; i++) {
        struct search search = numbered_search(i);
        search.matching.steps = steps;
        search.matching.stay = 0.1 * (double)between(0, 2);
        search.matching.skip = i / 28 % 2 ? search.matching.stay : 1;
        rc = check_search(search);
    }
    return rc;
}

int free_ends_with_bounded_steps(void)
{
    return free_ends(STEPS_BOUNDED);
}

int free_ends_with_classic_steps(void)
{
    return free_ends(STEPS_CLASSIC);
}

int free_ends_over_many_strips(void)
{
    int rc = 0;
    for (int i = 0; i < 24 && !rc; i++)
        rc = check_search((struct search){{.steps = i % 6 == 5 ? STEPS_CLASSIC : STEPS_BOUNDED,
                                           .stay = 0.1,
                                           .skip = i % 6 == 4 ? 0 : 0.1},
                                          .channels = 1,
                                          .longest = i < 18 ? 20 : 400,
                                          .most_positions = 700 * (int64_t)(1 + i % 4),
                                          .in_detail = i % 7 == 6,
                                          .is_full = i % 3 == 0});
    return rc;
}

static struct search window_search(int number)
{
    struct search search = numbered_search(number);
    search.longest = 45;
    search.most_positions = number % 5 ? 120 : 1300;
    search.matching.windows = true;
    search.matching.metric.znorm = between(0, 2);
    return search;
}

int windows_under_every_metric(void)
{
    int rc = 0;
    for (int i = 0; i < 112 && !rc; i++) {
        struct search search = window_search(i);
        search.matching.metric.kind = i < 84 ? METRIC_DTW : METRIC_DTW_I;
        search.matching.metric.sum_roots = i >= 98;
        rc = check_search(search);
    }
    return rc;
}

int windows_under_elastic_metrics(void)
{
    const char *const metrics[] = {"ddtw", "wddtw-i", "erp", "msm", "edr", "soft-dtw", "dtw"};
    int rc = 0;
    for (int i = 0; i < 2 * COUNT_OF(metrics) && !rc; i++) {
        struct search search = numbered_search(i);
        struct metric *metric = &search.matching.metric;
        search.matching.windows = search.measures_all = true;
        search.channels = between(1, 2);
        search.longest = 14;
        search.most_positions = 50;
        metric->znorm = between(0, 1);
        rc = metric_parse(metrics[i % COUNT_OF(metrics)], metric, &err);
        metric->slope = metric->kind == METRIC_DTW ? 200 : 0;
        rc = rc ? rc : check_search(search);
    }
    return rc;
}

int windows_with_hostile_samples(void)
{
    int rc = 0;
    for (int i = 0; i < 96 && !rc; i++) {
        struct search search = window_search(i);
        search.channels = 1 + i % 3 / 2;
        search.texture = (enum signal_texture)(HIGH + i / 4 % (TEXTURES - HIGH));
        rc = check_search(search);
    }
    return rc;
}

/* More positions than one multiprocessor takes at a time. */
int windows_in_many_chunks(void)
{
    return check_search((struct search){{.metric.znorm = true, .windows = true},
                                        .channels = 1,
                                        .longest = 12,
                                        .most_positions = 50000,
                                        .is_full = true});
}

int windows_are_all_measured_without_the_envelope_bound(void)
{
    struct metric_traits traits = *metric_traits(&(struct metric){.kind = METRIC_DTW});
    traits.has_envelope_bound = false;
    int rc = 0;
    for (int i = 0; i < 8 && !rc; i++) {
        struct search search = window_search(i);
        search.matching.metric.test_traits = &traits;
        search.measures_all = true;
        rc = check_search(search);
    }
    return rc;
}
