#include <inttypes.h>

#include "cmd/commands.h"
#include "cmd/neighbors.h"
#include "core/memory.h"

struct listing {
    const struct neighbor_search *search;
    struct result *result;
};

static int list_neighbors(void *context, int64_t query, const struct neighbor *list,
                          struct error *err)
{
    const struct listing *listing = context;
    int rc = 0;
    for (int64_t i = 0; i < listing->search->k && !rc; i++) {
        const union cell row[] = {
            {.integer = query},
            {.integer = i + 1},
            {.integer = list[i].id},
            {.real = metric_distance(&listing->search->metric, list[i].cost)}};
        rc = result_add_row(listing->result, row, err);
    }
    return rc;
}

static int run_knn(struct job *job, struct error *err)
{
    static const struct column columns[] = {{"query", .type = COLUMN_INTEGER},
                                            {"rank", .type = COLUMN_INTEGER},
                                            {"neighbor", .type = COLUMN_INTEGER},
                                            {"distance", .type = COLUMN_REAL}};
    struct neighbor_search search;
    struct listing listing = {.search = &search};
    int rc = neighbors_open(&search, job, err);
    if (!rc) {
        if (job_leads(job) && !job->options.output)
            job_warn("the neighbours will not be kept; add -o FILE.csv, -o FILE.h5 or -o -");
        job_report(job, "k", "%" PRId64, search.k);
        rc = job_open_result(job, columns, COUNT_OF(columns), &listing.result, err);
        rc = neighbors_run(&search, rc, listing.result, list_neighbors, &listing, err);
    }
    rc = job_finish(job, rc, listing.result, err);
    result_close(listing.result);
    neighbors_close(&search);
    return rc;
}

const struct command command_knn = {
    .name = "knn",
    .usage = "--train FILE [--test FILE] -k K -o FILE [options]",
    .purpose = "List each query's nearest training series",
    .details = "Without --test, lists each training series' nearest among the others.\n"
               "Columns: query, rank, neighbor, distance.\n",
    .groups = TAKES_SETS | TAKES_K | TAKES_METRIC | TAKES_PRECISION | TAKES_READING | TAKES_DEVICE |
              TAKES_THREADS | TAKES_RESULT | TAKES_QUIET,
    .uses_ranks = true,
    .run = run_knn,
};
