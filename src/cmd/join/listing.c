/* The result of a join: its pairs, or its degrees. */
#include <math.h>
#include <stdlib.h>

#include "cmd/join/join.h"
#include "core/memory.h"
#include "core/radix.h"

enum { PAIRS_AT_A_TIME = 1 << 10 };

int listing_open(struct join *self, struct error *err)
{
    static const struct column pairs[] = {{"i", .type = COLUMN_INTEGER},
                                          {"j", .type = COLUMN_INTEGER},
                                          {"distance", .type = COLUMN_REAL}};
    static const struct column degrees[] = {{"i", .type = COLUMN_INTEGER},
                                            {"degree", .type = COLUMN_INTEGER}};
    const struct options *options = &self->job->options;
    if (options->join.only_counts)
        return job_open_result(self->job, degrees, COUNT_OF(degrees), &self->result, err);
    if (job_leads(self->job) && !options->output)
        job_warn("the pairs will not be kept; add -o FILE.h5, -o FILE.csv or -o -, or use --count");
    return job_open_result(self->job, pairs, COUNT_OF(pairs), &self->result, err);
}

static double pair_bytes(const struct join *self)
{
    const double distance_and_commas = 23;
    if (path_is_hdf5(self->job->options.output))
        return sizeof(struct pair);
    return distance_and_commas +
           ceil(log10((double)self->experiment.train.dataset.shape.count + 1)) +
           ceil(log10((double)self->experiment.queries->dataset.shape.count + 1));
}

struct table_outlook listing_foresee(const struct join *self, double pairs)
{
    const double points = (double)self->experiment.queries->dataset.shape.count;
    job_report(self->job, "estimated_pairs", "%.0f", pairs);
    if (listing_keeps_pairs(self))
        job_report(self->job, "disk_mb", "%.0f", pairs * pair_bytes(self) / 1e6);
    return (struct table_outlook){self->result, .rows = listing_keeps_pairs(self) ? pairs : points};
}

int listing_check_disk(const struct join *self, double pairs, struct error *err)
{
    const double bytes = pairs * pair_bytes(self);
    return result_check_disk(self->result, bytes, bytes, err);
}

int listing_expect(struct join *self, int rc, double pairs, double fewest, struct error *err)
{
    struct job *job = self->job;
    if (!rc && job_leads(job) && listing_keeps_pairs(self)) {
        const double bytes = pairs * pair_bytes(self);
        job_report(job, "disk_mb", "%.0f", bytes / 1e6);
        progress_clear(&self->experiment.progress);
        if (!job->options.quiet)
            fprintf(stderr, "warpkin: %s%.0f pair%s will take about %s\n",
                    fewest < pairs ? "about " : "", pairs, pairs == 1 ? "" : "s",
                    size_text(bytes, (char[SIZE_TEXT_SIZE]){0}));
        rc = listing_check_disk(self, fewest, err);
    }
    return team_agree(&job->team, rc, err);
}

int listing_add_pairs(struct join *self, const struct pair *pairs, int64_t count, struct error *err)
{
    _Static_assert(sizeof *pairs == 3 * sizeof(union cell), "a pair is a row of cells");
    return result_add_numbers(self->result, pairs, count, err);
}

int listing_add_sorted(struct join *self, const struct pair *pairs, int64_t count, int64_t first,
                       struct error *err)
{
    const uint64_t width = (uint64_t)self->experiment.train.dataset.shape.count;
    uint64_t *keys = allocate(count, sizeof *keys, "pairs", err);
    uint32_t *order = allocate(count, sizeof *order, "pairs", err);
    int rc = keys && order ? 0 : ERR_RESOURCE;
    for (int64_t i = 0; i < count && !rc; i++)
        keys[i] = (uint64_t)(pairs[i].i - first) * width + (uint64_t)pairs[i].j;
    rc = rc ? rc : radix_sort(keys, order, count, err);
    for (int64_t done = 0; done < count && !rc; done += PAIRS_AT_A_TIME) {
        struct pair block[PAIRS_AT_A_TIME];
        const int64_t size = min64(count - done, PAIRS_AT_A_TIME);
        for (int64_t i = 0; i < size; i++)
            block[i] = pairs[order[done + i]];
        rc = listing_add_pairs(self, block, size, err);
    }
    free(keys);
    free(order);
    return rc;
}

static int add_degrees(void *result, struct range ids, const uint64_t *sums, struct error *err)
{
    int rc = 0;
    for (int64_t id = ids.begin; id < ids.end && !rc; id++) {
        const union cell row[] = {{.integer = id}, {.integer = (int64_t)sums[id - ids.begin]}};
        rc = result_add_row(result, row, err);
    }
    return rc;
}

int listing_add_degrees(struct join *self, int rc, const uint64_t *degrees, struct error *err)
{
    return hand_sum(self->job, rc, &self->hands[0], self->experiment.queries->dataset.shape.count,
                    degrees, add_degrees, self->result, err);
}
