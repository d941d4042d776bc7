/* The knn command: each query's nearest training series, as a table. */
#include "algo/pairs/knn.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "cmd/path_text.h"
#include "cmd/series_labels.h"

struct knn_command {
    struct job *job;
    struct pair_inputs inputs;
    struct pair_figures figures;
    struct series_labels labels;
    char *path; /* a cell of the column of paths */
};

/* A CSV file gets its labels with each row. HDF5 gets them at the commit, from its columns of
 * indices, so that a checkpoint need not hold them. */
static bool has_labels_in_rows(const struct job *job)
{
    return job->options.with_labels && job->options.output && !path_is_hdf5(job->options.output);
}

/* Names the lists that the table gets, and returns their number. */
static int name_labels(const struct series_labels *labels, struct label_list *named)
{
    static const char *const indices[SIDES] = {"query", "neighbor"};
    static const char *const names[TAGS][SIDES] = {{"query_label", "neighbor_label"},
                                                   {"query_group", "neighbor_group"}};
    int count = 0;
    for (int tag = 0; tag < TAGS; tag++)
        for (int side = 0; side < SIDES; side++) {
            struct label_list list = labels->lists[tag][side];
            list.name = names[tag][side];
            list.index_column = indices[side];
            if (list.labels)
                named[count++] = list;
        }
    return count;
}

static int open_table(struct knn_command *self, struct error *err)
{
    struct job *job = self->job;
    const struct pair_inputs *inputs = &self->inputs;
    struct column columns[MAX_COLUMNS] = {{"query", .type = COLUMN_INTEGER},
                                          {"rank", .type = COLUMN_INTEGER},
                                          {"neighbor", .type = COLUMN_INTEGER},
                                          {"distance", .type = COLUMN_REAL}};
    int count = 4, rc = 0;
    if (inputs->metric.rotate)
        columns[count++] = (struct column){"shift", .type = COLUMN_INTEGER};
    if (job->options.paths)
        rc = path_column(knn_path_sizes(&inputs->metric, source_shape(&inputs->train),
                                        source_shape(pair_inputs_queries(inputs))),
                         &columns[count++], &self->path, err);
    struct label_list lists[MOST_LABEL_LISTS];
    const int in_rows = has_labels_in_rows(job) ? name_labels(&self->labels, lists) : 0;
    for (int i = 0; i < in_rows; i++)
        columns[count++] =
            (struct column){lists[i].name, COLUMN_TEXT, labels_longest_name(lists[i].labels)};
    if (job_leads(job) && !job->options.output)
        job_warn(job, "the neighbours will not be kept; add -o FILE.csv, -o FILE.h5 or -o -");
    rc = rc ? rc : job_open_result(job, columns, count, err);
    if (job->result)
        job->result->label_list_count = name_labels(&self->labels, job->result->label_lists);
    return rc;
}

static int add_row(void *state, const struct knn_result *found, struct error *err)
{
    const struct knn_command *self = state;
    const int64_t series[SIDES] = {found->query, found->neighbor};
    union cell row[6 + MOST_LABEL_LISTS] = {{.integer = found->query},
                                            {.integer = found->rank},
                                            {.integer = found->neighbor},
                                            {.real = found->distance},
                                            {.integer = found->shift}};
    int count = 4 + self->inputs.metric.rotate;
    if (found->paths)
        row[count++].text = path_text(found->paths, 0, self->path);
    for (int tag = 0; tag < TAGS && self->job->options.with_labels; tag++)
        for (int side = 0; side < SIDES; side++)
            if (self->labels.lists[tag][side].labels)
                row[count++].text =
                    labels_name_of(self->labels.lists[tag][side].labels, series[side]);
    return result_add_row(self->job->result, row, err);
}

static int find_neighbors(void *state, struct error *err)
{
    struct knn_command *self = state;
    struct job *job = self->job;
    const struct knn_parameters parameters = {self->inputs.metric, job->options.k.values[0],
                                              job->options.paths};
    return knn_run(&job->context, &parameters, &self->inputs.train, self->inputs.test,
                   &(struct knn_sink){job_sink(job, self), add_row}, &self->figures, err);
}

static int run_knn(struct job *job, struct error *err)
{
    const struct options *options = &job->options;
    if (!options->train.count)
        return fail(err, ERR_USAGE, "the training set is missing; add --train FILE");
    struct knn_command self = {.job = job};
    int rc =
        series_labels_open(&self.labels, &self.inputs, job, options->train, options->test, err);
    job_report_metric(job, &self.inputs.metric, NULL);
    job_report(job, "k", "%" PRId64, options->k.values[0]);
    rc = rc ? rc : open_table(&self, err);
    rc = job_run(job, rc, find_neighbors, &self, err);
    pair_figures_report(&self.figures, job);
    rc = job_finish(job, rc ? rc : pair_inputs_describe(&self.inputs, job, err), err);
    pair_inputs_close(&self.inputs);
    series_labels_free(&self.labels);
    free(self.path);
    return rc;
}

const struct command command_knn = {
    .name = "knn",
    .usage = "--train FILE [--test FILE] -k K -o FILE [options]",
    .purpose = "List each query's nearest training series",
    .details = "Without --test, lists each training series' nearest among the others.\n"
               "Columns: query, rank, neighbor, distance; with their options, shift and path.\n"
               "In HDF5, or with --with-labels, also query_label, neighbor_label, query_group and\n"
               "neighbor_group, as far as the sets have them.\n",
    .example = "--train train.ts --test test.ts -k 10 --radius 10% -o neighbours.csv",
    .groups = TAKES_PAIRS | TAKES_PRUNING | TAKES_SETS | TAKES_NEIGHBORS | TAKES_RADIUS,
    .uses_ranks = true,
    .run = run_knn,
};
