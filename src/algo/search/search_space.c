#include "algo/search/search_space.h"

#include <math.h>

#include "algo/search/decoy_check.h"
#include "algo/search/exact_copies.h"
#include "algo/search/mapping.h"
#include "algo/search/overlap.h"
#include "algo/search/stretches.h"
#include "core/significance.h"
#include "run/reading_space.h"

/* A tile's best match is held by the scanner and by the batch, and may become a struct match. */
enum { BYTES_FOR_A_TILE = 2 * sizeof(struct hit) + 1, BYTES_FOR_A_HIT = 64 };

static double query_count(const struct search *search)
{
    const int64_t copies = max64(search->decoys_per_query, decoy_check_most_excerpts(search));
    return (double)search->queries.shape.count * (double)max64(copies, 1);
}

/* A batch has at least one query, and the shortest has the most tiles. */
static struct work_size batch_size(const struct search *search)
{
    const struct shape *queries = &search->queries.shape, *records = search->allotment.records;
    const double tiles = search_mean_share(search) / (double)(TILE_LENGTHS * queries->min_length) +
                         (double)records->count / search->context->partition.shards;
    const double values = (double)(queries->max_length * queries->channels);
    /* A tile's best match may also be among the best for `top`, and reach rank 0. */
    const double kept = isfinite(search->parameters->max_distance)
                            ? tiles
                            : fmin(tiles, (double)search->parameters->top);
    const double hits =
        tiles + fmin(tiles, FULL_SAMPLE) + values + (double)overlap_hits_for_a_tile(search) * kept;
    return (struct work_size){BYTES_FOR_A_TILE * (tiles + values) + exact_copies_bytes(search),
                              BYTES_FOR_A_HIT * hits * query_count(search),
                              BYTES_FOR_A_HIT * (double)query_batch_hits(search)};
}

/* Each CPU thread holds a stretch of the subject, and a few anti-diagonals or a vector of windows.
 */
static struct work_size scratch_size(const struct search *search)
{
    enum { STRETCH = 1 << 16, VALUES_FOR_A_QUERY_VALUE = 48 };
    const struct shape *queries = &search->queries.shape;
    const double positions = search_mean_share(search) * query_count(search);
    const double length = (double)queries->max_length;
    const double threads = fmin(search->context->work_space.threads,
                                query_count(search) + positions / (TILE_LENGTHS * length));
    double samples =
        fmin(positions, threads * STRETCH) + threads * VALUES_FOR_A_QUERY_VALUE * length;
    if (matching_takes_window_pairs(&search->matching)) /* the windows, and their derivatives */
        samples +=
            2 * fmin(positions * length, (double)WINDOW_PAIR_VALUES / (double)queries->channels);
    return (struct work_size){.fixed = samples * (double)queries->channels *
                                       (double)precision_size(search->matching.metric.precision)};
}

/* A scan in detail has a hit for each position, and its matches are thinned only now and then. */
static struct work_size detail_size(const struct search *search)
{
    enum { BYTES_FOR_A_POSITION = sizeof(struct hit) + sizeof(struct match) };
    const double positions = search_mean_share(search) * query_count(search);
    const double undecided = (double)overlap_undecided(search) * sizeof(struct match);
    return (struct work_size){undecided, BYTES_FOR_A_POSITION * positions,
                              (double)BYTES_FOR_A_POSITION * DETAIL_HITS};
}

/* The histograms of both passes, each bin's p and q, and the tests that may be discoveries. */
static struct work_size significance_size(const struct search *search)
{
    const double kept = (double)search_kept_tests((int64_t)search_mean_share(search));
    return (struct work_size){.fixed = 5.0 * SCORE_BINS * sizeof(double) +
                                       kept * sizeof(struct match) +
                                       decoy_check_bytes(search, kept)};
}

void search_space_declare(const struct search *search)
{
    struct context *context = search->context;
    const struct search_parameters *parameters = search->parameters;
    reading_space_declare(context, &search->subject->dataset, true, &search->query_source->dataset);
    context_declare(context, WORK_RESULTS, batch_size(search));
    mapping_declare(search);
    context_declare(context, WORK_SCRATCH, scratch_size(search));
    if (search_tests_significance(parameters))
        context_declare(context, WORK_SCORES, significance_size(search));
    else if (parameters->top > 1)
        context_declare(context, WORK_HELD, detail_size(search));
    if (parameters->traces_paths)
        paths_declare(
            context,
            match_path_sizes(parameters, search->allotment.records, &search->queries.shape),
            (double)search->queries.shape.count * (double)parameters->top);
}
