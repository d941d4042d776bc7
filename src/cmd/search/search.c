#include "cmd/search/search.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "cmd/conditions.h"
#include "cmd/search/match_table.h"
#include "cmd/search/nanopore.h"
#include "cmd/search/settings.h"

struct search_command {
    struct job *job;
    const struct search_observer *observer;
    struct search_parameters parameters;
    struct source subject, queries, decoy_subject;
    struct match_table table;
    struct search_figures figures;
};

/* A table of one signal with several channels can look like many records with one. */
static void warn_of_axes(const struct search_command *self)
{
    const struct shape *records = source_shape(&self->subject),
                       *queries = source_shape(&self->queries);
    if (records->channels > 1 || records->count == 1 || records->starts || queries->starts ||
        self->subject.dataset.has_labels ||
        *options_reading(&self->job->options, ROLE_SUBJECT).axes)
        return;
    const bool is_tall =
        records->max_length == queries->max_length && records->count > records->max_length;
    if (is_tall || records->count == queries->count)
        job_warn(self->job,
                 "%s was read as %" PRId64 " records of length %" PRId64
                 "; confirm that with --axes "
                 "series,time, or if it has several channels use --axes %s",
                 self->subject.dataset.name, records->count, records->max_length,
                 is_tall ? "time,channel" : "channel,time");
}

/* Collective, and returns the same on every rank. */
static int open_sources(struct search_command *self, struct search_sources *sources,
                        struct error *err)
{
    struct job *job = self->job;
    const struct search_request *request = &job->options.search;
    struct read_options subject = options_reading(&job->options, ROLE_SUBJECT),
                        queries = options_reading(&job->options, ROLE_QUERY);
    *sources = (struct search_sources){&self->subject, &self->queries, NULL};
    int rc = nanopore_follow_reads(job, &subject, err);
    rc = rc ? rc : job_open_source(job, "subject", request->subject, &subject, &self->subject, err);
    queries.first_input = &self->subject.dataset;
    queries.subject_channels = source_shape(&self->subject)->channels;
    rc = rc ? rc : job_open_source(job, "query", request->query, &queries, &self->queries, err);
    if (rc)
        return rc;
    conditions_add_input(job, &self->subject.dataset, ROLE_SUBJECT);
    conditions_add_input(job, &self->queries.dataset, ROLE_QUERY);
    rc = nanopore_settle(job, *sources, &self->parameters.mapping, err);
    rc = rc ? rc : conditions_check(job, err);
    rc = rc || !self->observer ? rc : self->observer->opened(self->observer->state, *sources, err);
    rc = rc ? rc : search_check_shapes(&self->parameters, *sources, err);
    if (rc || !self->subject.dataset.has_decoy || !search_wants_decoy_subject(&self->parameters))
        return rc;
    subject.as_decoy = true;
    sources->decoy_subject = &self->decoy_subject;
    return job_open_source(job, NULL, request->subject, &subject, &self->decoy_subject, err);
}

static int open_table(struct search_command *self, struct error *err)
{
    struct job *job = self->job;
    if (job_leads(job))
        warn_of_axes(self);
    if (job_leads(job) && !job->options.output && !self->observer)
        job_warn(job,
                 "the matches will not be kept; add -o FILE.csv, -o FILE.h5, -o FILE.paf or -o -");
    conditions_learn(job, DRAWS_DECOYS,
                     search_draws_decoys(&self->parameters, self->table.sources));
    settings_report(job, &self->parameters, source_shape(&self->queries));
    return match_table_open(&self->table, err);
}

static int add_match(void *state, const struct search_result *match, struct error *err)
{
    const struct search_command *self = state;
    if (self->observer)
        self->observer->matched(self->observer->state, match);
    return match_table_add(&self->table, match, err);
}

static int find_matches(void *state, struct error *err)
{
    struct search_command *self = state;
    struct job *job = self->job;
    const int rc =
        search_run(&job->context, &self->parameters, self->table.sources,
                   &(struct search_sink){job_sink(job, self), add_match}, &self->figures, err);
    if (self->parameters.method == METHOD_SEEDED)
        job_report(job, "seeds", "%s", seeds_names[self->figures.seeds]);
    if (self->figures.estimated_matches > 0)
        job_report(job, "estimated_matches", "%.0f", self->figures.estimated_matches);
    return rc;
}

static void print_score_counts(const void *significance, FILE *stream)
{
    enum { BINS_IN_A_ROW = 256 };
    const struct significance_figures *self = significance;
    fputs("from,to,targets,decoys\n", stream);
    for (int32_t first = 0; first < SCORE_BINS; first += BINS_IN_A_ROW) {
        uint64_t targets = 0, decoys = 0;
        for (int32_t bin = first; bin < first + BINS_IN_A_ROW; bin++) {
            targets += self->targets.counts[bin];
            decoys += self->decoys.counts[bin];
        }
        if (targets + decoys > 0)
            fprintf(stream, "%.6g,%.6g,%" PRIu64 ",%" PRIu64 "\n", score_of_bin(first),
                    score_of_bin(first + BINS_IN_A_ROW - 1), targets, decoys);
    }
}

static int report_significance(const struct search_command *self, struct error *err)
{
    struct job *job = self->job;
    const struct significance_figures *figures = self->figures.significance;
    job_report(job, "decoys", "%s", decoys_names[self->figures.decoys]);
    job_report(job, "decoys_per_query", "%" PRId64, self->figures.decoys_per_query);
    job_report(job, "tests", "%" PRIu64, figures->targets.tests);
    job_report(job, "decoy_tests", "%" PRIu64, figures->decoys.tests);
    job_report(job, "least_p", "%.3g", figures->least_p);
    if (!isnan(self->parameters.fdr))
        job_report(job, "fewest_discoveries", "%.0f", figures->fewest_discoveries);
    job_report(job, "decoy_check", "%s", decoy_check_names[figures->decoy_check]);
    if (figures->decoy_check != DECOY_CHECK_OFF) {
        job_report(job, "excerpts", "%" PRId64, figures->check.excerpts);
        job_report(job, "candidates", "%" PRId64, figures->check.candidates);
        job_report(job, "candidates_removed", "%" PRId64, figures->check.removed);
        job_report(job, "queries_exempted", "%" PRId64, figures->check.exempted);
    }
    return result_describe_printed(job->result, "score_counts", print_score_counts, figures, err);
}

static int report(const struct search_command *self, struct error *err)
{
    struct job *job = self->job;
    const struct search_figures *figures = &self->figures;
    int rc = figures->significance ? report_significance(self, err) : 0;
    if (figures->rescaled_queries > 0)
        job_report(job, "rescaled_queries", "%" PRId64, figures->rescaled_queries);
    job_report(job, "matches", "%" PRId64, figures->matches);
    nanopore_report(job, &self->parameters.mapping, &figures->mapping);
    if (self->parameters.method == METHOD_WINDOW) {
        job_report(job, "windows", "%" PRIu64, figures->windows);
        job_report(job, "windows_measured", "%" PRIu64, figures->windows_measured);
    } else {
        job_report(job, "cells", "%" PRIu64, figures->cells);
    }
    rc = rc ? rc : settings_describe(job, &self->parameters, source_shape(&self->queries), err);
    rc = rc ? rc : job_describe_source(job, "subject", &self->subject, err);
    return rc ? rc : job_describe_source(job, "query", &self->queries, err);
}

int search_command_run(struct job *job, const struct search_observer *observer, struct error *err)
{
    struct search_command self = {job, observer, .table = {job, .parameters = &self.parameters}};
    int rc = settings_settle(&job->options, &self.parameters, err);
    rc = rc ? rc : open_sources(&self, &self.table.sources, err);
    rc = rc ? rc : open_table(&self, err);
    rc = job_run(job, rc, find_matches, &self, err);
    rc = job_finish(job, rc ? rc : report(&self, err), err);
    free(self.figures.significance);
    free(self.table.path);
    source_close(&self.subject);
    source_close(&self.queries);
    source_close(&self.decoy_subject);
    return rc;
}

static int run_search(struct job *job, struct error *err)
{
    return search_command_run(job, NULL, err);
}

const struct command command_search = {
    .name = "search",
    .usage = "--subject FILE... --query FILE... -o FILE [options]",
    .purpose = "Find each query's matches in a long signal",
    .details = "Without --top, --max-distance, --fdr or --max-p, lists each query's best match.\n"
               "Columns: query, rank, subject, start, end, distance; with their options, p, q, "
               "score and path.\n",
    .example = "--subject signal.edf --query events.csv --fdr 0.05 -o matches.csv",
    .answers = "unmapped mapped mapped_confidently matches",
    .groups = TAKES_SEARCH | TAKES_METRIC | TAKES_RADIUS | TAKES_PRECISION | TAKES_READING |
              TAKES_DEVICE | TAKES_THREADS | TAKES_QUIET | TAKES_SCHEDULING,
    .uses_ranks = true,
    .uses_labels = true,
    .run = run_search,
};
