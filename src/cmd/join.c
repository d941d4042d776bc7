/* The join command: every pair within a distance, or each point's number of them, as a table. */
#include "algo/join/join.h"

#include <inttypes.h>
#include <math.h>

#include "cmd/commands.h"
#include "cmd/conditions.h"
#include "cmd/job_run.h"
#include "cmd/pair_inputs.h"
#include "core/memory.h"
#include "core/number.h"

struct join_command {
    struct job *job;
    struct pair_inputs inputs;
    struct join_figures figures;
};

static enum join_output output_of(const struct options *options)
{
    if (options->join.only_counts)
        return options->output ? JOIN_DEGREES : JOIN_COUNT;
    return options->output ? JOIN_PAIRS : JOIN_DISCARDED_PAIRS;
}

static int open_table(struct job *job, struct error *err)
{
    static const struct column pairs[] = {{"i", .type = COLUMN_INTEGER},
                                          {"j", .type = COLUMN_INTEGER},
                                          {"distance", .type = COLUMN_REAL}};
    static const struct column degrees[] = {{"i", .type = COLUMN_INTEGER},
                                            {"degree", .type = COLUMN_INTEGER}};
    if (job->options.join.only_counts)
        return job_open_result(job, degrees, COUNT_OF(degrees), err);
    if (job_leads(job) && !job->options.output)
        job_warn(job,
                 "the pairs will not be kept; add -o FILE.h5, -o FILE.csv or -o -, or use --count");
    return job_open_result(job, pairs, COUNT_OF(pairs), err);
}

static int add_pairs(void *state, const struct join_pair *pairs, int64_t count, struct error *err)
{
    _Static_assert(sizeof *pairs == 3 * sizeof(union cell), "a pair is a row of cells");
    return result_add_numbers(((struct join_command *)state)->job->result, pairs, count, err);
}

static int add_degrees(void *state, struct range ids, const uint64_t *degrees, struct error *err)
{
    struct result *result = ((struct join_command *)state)->job->result;
    int rc = 0;
    for (int64_t id = ids.begin; id < ids.end && !rc; id++) {
        const union cell row[] = {{.integer = id}, {.integer = (int64_t)degrees[id - ids.begin]}};
        rc = result_add_row(result, row, err);
    }
    return rc;
}

static double table_bytes(const struct join_command *self, double pairs)
{
    const double distance_and_commas = 23;
    if (path_is_hdf5(self->job->options.output))
        return pairs * sizeof(struct join_pair);
    const double first = (double)source_shape(pair_inputs_queries(&self->inputs))->count,
                 last = (double)source_shape(&self->inputs.train)->count;
    return pairs * (distance_and_commas + ceil(log10(first + 1)) + ceil(log10(last + 1)));
}

static void announce(void *state, double pairs, bool is_estimate)
{
    const struct join_command *self = state;
    job_note(self->job, "%s%.0f pair%s will take about %s", is_estimate ? "about " : "", pairs,
             pairs == 1 ? "" : "s", size_text(table_bytes(self, pairs), (char[SIZE_TEXT_SIZE]){0}));
}

static int check_disk(void *state, double pairs, struct error *err)
{
    const struct join_command *self = state;
    const double bytes = table_bytes(self, pairs);
    return result_check_disk(self->job->result, bytes, bytes, err);
}

static void learn_index(void *state, bool is_grid)
{
    conditions_learn(((struct join_command *)state)->job, is_grid ? JOINS_ALL_PAIRS : JOINS_ON_GRID,
                     false);
}

/* The lines that a dry run's summary has too. */
static void report_plan(const struct join_command *self)
{
    struct job *job = self->job;
    const struct join_figures *figures = &self->figures;
    char axes[MOST_AXES * NUMBER_TEXT_SIZE] = "", axis[NUMBER_TEXT_SIZE];
    for (int i = 0; i < figures->axis_count; i++) {
        snprintf(axis, sizeof axis, "%" PRId64, figures->axes[i]);
        text_append(axes, sizeof axes, ",", axis);
    }
    job_report(job, "index", figures->axis_count ? "grid" : "none");
    if (figures->axis_count)
        job_report(job, "grid_dimensions", "%s", axes);
    if (job->options.is_dry)
        job_report(job, "estimated_pairs", "%.0f", figures->expected_pairs);
    if (output_of(&job->options) == JOIN_PAIRS)
        job_report(job, "disk_mb", "%.0f", table_bytes(self, figures->expected_pairs) / 1e6);
}

static void report_work(const struct join_figures *figures, struct job *job)
{
    if (figures->axis_count)
        job_report(job, "gpu_share", "%.4f", figures->gpu_share);
    else
        job_report_pruning(job, &figures->pruning);
    job_report(job, "pairs", "%" PRIu64, figures->pairs);
    job_report(job, "candidates", "%" PRIu64, figures->candidates);
    job_report(job, "candidates_busiest_rank", "%" PRIu64, figures->candidates_busiest_rank);
    job_report(job, "candidates_idlest_rank", "%" PRIu64, figures->candidates_idlest_rank);
}

static int find_pairs(void *state, struct error *err)
{
    struct join_command *self = state;
    struct job *job = self->job;
    const struct options *options = &job->options;
    const struct join_parameters parameters = {.metric = self->inputs.metric,
                                               .eps = options->join.eps,
                                               .output = output_of(options),
                                               .index = options->join.index,
                                               .gpu_share = options->join.gpu_share,
                                               .plans_for_checkpoints =
                                                   options->checkpoint != NULL};
    const struct join_sink sink = {job_sink(job, self), add_pairs,  add_degrees, announce,
                                   check_disk,          learn_index};
    const int rc = join_run(&job->context, &parameters, self->inputs.test, &self->inputs.train,
                            &sink, &self->figures, err);
    if (!rc)
        report_plan(self);
    return rc;
}

static int run_join(struct job *job, struct error *err)
{
    if (isnan(job->options.join.eps))
        return fail(err, ERR_USAGE, "the distance to join within is missing; add --eps E");
    job->options.reading.holds_points = true;
    struct join_command self = {.job = job};
    int rc = pair_inputs_open_operands(&self.inputs, job, err);
    job_report_metric(job, &self.inputs.metric, NULL);
    job_report(job, "eps", "%s", number_text(job->options.join.eps, (char[NUMBER_TEXT_SIZE]){0}));
    rc = job_run(job, rc ? rc : open_table(job, err), find_pairs, &self, err);
    report_work(&self.figures, job);
    rc = job_finish(job, rc ? rc : pair_inputs_describe(&self.inputs, job, err), err);
    pair_inputs_close(&self.inputs);
    return rc;
}

const struct command command_join = {
    .name = "join",
    .usage = "A [B] --eps E -o FILE [options]",
    .purpose = "List every pair of points or series within a distance",
    .details =
        "Columns: i (of A), j (of B, or of A with i < j), distance; with --count, i and degree.\n"
        "Here the metric is ed by default, and a table has no label column.\n",
    .groups = TAKES_PAIRS | TAKES_RADIUS | TAKES_PRUNING | TAKES_JOIN,
    .example = "points.csv --eps 0.01 -o pairs.csv",
    .answers = "pairs",
    .metric = METRIC_ED,
    .fewest_operands = 1,
    .most_operands = 2,
    .uses_ranks = true,
    .run = run_join,
};
