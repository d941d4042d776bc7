#include "cmd/search/decoys.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "core/samples.h"
#include "core/surrogate.h"

enum { SURROGATES = 40, FEW_SURROGATES = 4, MOST_SURROGATES = 1 << 20, MANY_QUERIES = 40 };

/* Gaussian signals have 0, 0 and 3. */
static const double SYMMETRIC = 0.8, SKEWED = 1, SPIKY = 6;

static void warn_of_failures(const struct search *search)
{
    const enum decoys kind = search->request->decoys;
    const struct traits traits = search->traits;
    if (kind == DECOYS_REVERSED && search->query.dataset.holds_events)
        job_warn(
            "on nanopore reads, reversed queries give about twice the false discoveries that q "
            "says; search a FASTA subject with --decoys subject");
    if (kind == DECOYS_REVERSED && traits.symmetry > SYMMETRIC)
        job_warn("the queries are nearly symmetric, so reversed they match too and hide the true "
                 "matches; use --decoys surrogate");
    if ((kind == DECOYS_REVERSED && fabs(traits.skewness) > SKEWED) ||
        (kind == DECOYS_SURROGATE && traits.kurtosis > SPIKY))
        job_warn("the queries have %s, which their decoys lack; if the subject has them too, far "
                 "more discoveries may be false than q says",
                 kind == DECOYS_REVERSED ? "sudden rises or falls in one direction"
                                         : "spikes or steps");
}

/* One query's chance matches come in runs, so one decoy each is enough only for many queries. The
 * shortest have the most tests and the most such runs, so it is they that must be many. */
static void choose_query_decoys(const struct shape *queries, struct search_request *request)
{
    int64_t shortest = 0;
    for (int64_t q = 0; q < queries->count; q++)
        shortest += shape_length(queries, q) <= queries->min_length + queries->min_length / 4;
    request->decoys = shortest >= MANY_QUERIES ? DECOYS_REVERSED : DECOYS_SURROGATE;
    if (request->decoys == DECOYS_SURROGATE && queries->count >= MANY_QUERIES)
        request->surrogates = FEW_SURROGATES;
}

int decoys_choose(struct search *search, struct error *err)
{
    struct search_request *request = search->request;
    const struct dataset *subject = &search->subject.dataset;
    if (request->decoys == DECOYS_SUBJECT && !subject->has_decoy)
        return fail(err, ERR_USAGE,
                    "%s: only FASTA has a decoy subject; use --decoys reversed or surrogate",
                    subject->name);
    if (request->surrogates > MOST_SURROGATES)
        return fail(err, ERR_USAGE, "--surrogates is too large; use at most %d", MOST_SURROGATES);
    if (!request->decoys && !request->surrogates && subject->has_decoy)
        request->decoys = DECOYS_SUBJECT;
    else if (!request->decoys && !request->surrogates)
        choose_query_decoys(&search->queries.shape, request);
    else if (!request->decoys)
        request->decoys = DECOYS_SURROGATE;
    if (job_leads(search->job))
        warn_of_failures(search);
    return 0;
}

int64_t decoys_for_each(const struct search *search)
{
    const struct search_request *request = search->request;
    return request->decoys != DECOYS_SURROGATE ? 1
           : request->surrogates               ? request->surrogates
                                               : SURROGATES;
}

void decoys_report(const struct search *search)
{
    job_report(search->job, "decoys", "%s", decoys_names[search->request->decoys]);
    job_report(search->job, "decoys_per_query", "%" PRId64, decoys_for_each(search));
}

struct making {
    const struct search *search;
    struct series_set *decoys;
};

/* A surrogate depends on its query's samples and the seed, not on where the query is in its file.
 */
static int make_decoy(void *context, int64_t index, struct error *err)
{
    const struct making *self = context;
    const struct series_set *queries = &self->search->queries;
    const enum decoys kind = self->search->request->decoys;
    const int64_t number = self->decoys->first_id + index, copies = decoys_for_each(self->search);
    const int64_t length = shape_length(&queries->shape, number / copies);
    const int64_t count = length * queries->shape.channels;
    double *values = allocate(count, sizeof *values, "a decoy", err);
    if (!values)
        return ERR_RESOURCE;
    for (int64_t i = 0; i < count; i++)
        values[i] = series_sample(queries, series_values(queries, number / copies),
                                  kind == DECOYS_REVERSED ? i + length - 1 - 2 * (i % length) : i);
    int rc = 0;
    if (kind == DECOYS_SURROGATE)
        rc = surrogate_make(values, queries->shape.channels, length,
                            random_start((uint64_t)self->search->job->options.seed,
                                         samples_checksum(values, count, number % copies)),
                            err);
    series_set_store(self->decoys, index, values);
    free(values);
    return rc;
}

int decoys_make(const struct search *search, struct range batch, struct series_set *decoys,
                struct error *err)
{
    const struct shape *queries = &search->queries.shape;
    struct shape lengths = {.channels = queries->channels};
    int64_t capacity = 0;
    int rc = 0;
    for (int64_t i = batch.begin; i < batch.end && !rc; i++)
        rc = shape_append(&lengths, &capacity, shape_length(queries, i / decoys_for_each(search)),
                          err);
    rc = rc ? rc
            : series_set_create(decoys, &lengths, (struct range){0, lengths.count},
                                search->queries.precision, err);
    decoys->first_id = batch.begin;
    free(lengths.starts);
    return rc ? rc
              : in_parallel(search->job->threads, range_size(batch), make_decoy,
                            &(struct making){search, decoys}, err);
}
