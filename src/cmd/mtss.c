/* Runs classify or search for a command line written for MTSS, and answers in MTSS's lines and
 * units. */
#include <inttypes.h>
#include <stdlib.h>

#include "cmd/classify.h"
#include "cmd/commands.h"
#include "cmd/mtss_arguments.h"
#include "cmd/search/search.h"
#include "core/memory.h"
#include "io/open.h"

static struct mtss_request request;

struct transcript {
    const struct job *job;
    struct prediction *predictions;
    int64_t count;
};

static int translate(char *const *arguments, struct options *options, struct error *err)
{
    return mtss_translate(arguments, options, &request, err);
}

static int check_size(const struct dataset *dataset, int64_t count, int64_t length,
                      struct error *err)
{
    const struct shape *shape = &dataset->shape;
    char text[SHAPE_TEXT_SIZE];
    if (shape->count == count && shape->min_length == length && shape->max_length == length &&
        shape->channels == request.channels)
        return 0;
    return fail(err, ERR_INPUT,
                "%s: holds %s (series x channels x length), but -i and -o say %" PRId64
                " x %" PRId64 " x %" PRId64 "; correct them",
                dataset->name, shape_text(shape, text), count, request.channels, length);
}

/* Two files that were pooled must also part where -o says. */
static int check_first_file(const struct options *options, int64_t count, int64_t length,
                            struct error *err)
{
    struct dataset first;
    int rc = dataset_open(&first, (struct names){options->train.items, 1}, &options->reading, err);
    rc = rc ? rc : check_size(&first, count, length, err);
    dataset_close(&first);
    return rc;
}

static int opened(void *state, const struct pair_inputs *inputs, struct error *err)
{
    struct transcript *self = state;
    const int64_t *sizes = request.sizes.values, length = sizes[request.sizes.count - 1];
    int64_t second = request.sizes.count == 3 ? min64(sizes[1], MAX_VALUES) : 0;
    bool pooled = !inputs->test;
    int rc = check_size(&inputs->train.dataset, min64(sizes[0], MAX_VALUES) + (pooled ? second : 0),
                        length, err);
    if (!rc && pooled && request.sizes.count == 3)
        rc = check_first_file(&self->job->options, sizes[0], length, err);
    if (!rc && !pooled)
        rc = check_size(&inputs->test->dataset, second, length, err);
    if (!rc && !(self->predictions = allocate(source_shape(pair_inputs_queries(inputs))->count,
                                              sizeof *self->predictions, "predictions", err)))
        rc = ERR_RESOURCE;
    return rc;
}

static void predicted(void *state, const struct prediction *prediction)
{
    struct transcript *self = state;
    self->predictions[self->count++] = *prediction;
}

static int by_fold(const void *left, const void *right)
{
    const struct prediction *a = left, *b = right;
    int64_t difference = a->fold != b->fold ? a->fold - b->fold : a->query - b->query;
    return (difference > 0) - (difference < 0);
}

static int flush_output(struct error *err)
{
    return fflush(stdout) || ferror(stdout) ? atomic_write_failure("standard output", err) : 0;
}

static int scored(void *state, const struct scoreboard *scores, struct error *err)
{
    const struct transcript *self = state;
    qsort(self->predictions, (size_t)self->count, sizeof *self->predictions, by_fold);
    const struct prediction *next = self->predictions;
    for (int64_t fold = 0; fold < scores->folds && request.every > 0; fold++) {
        struct tally tally = scores->each->by_fold[fold];
        printf("Running %" PRId64 "/%" PRId64 " fold...\n", fold + 1, scores->folds);
        for (int64_t i = 0; i < tally.total; i++, next++)
            if (i % request.every == 0)
                printf("\t%" PRId64 "\t gt: %s\t\tRI: %s\t%f\n", i, next->label, next->predicted,
                       next->distance);
    }
    bool rotates = self->job->options.metric.rotate;
    const char *kind = rotates ? "RI" : "NRI";
    double accuracy = 100 * scoreboard_accuracy(scores, 0).folds.mean;
    printf("\n%s %sAccuracy mean: %f\n%s Error rate mean: %f\n\n%s Execution time mean: %f ms\n",
           kind, rotates ? "" : "Regular ", accuracy, kind, 100 - accuracy, kind,
           1000 * self->job->context.times.seconds[PHASE_COMPUTE]);
    return flush_output(err);
}

static int search_opened(void *state, struct search_sources sources, struct error *err)
{
    (void)state;
    int rc = check_size(&sources.subject->dataset, 1, request.sizes.values[0], err);
    return rc ? rc : check_size(&sources.queries->dataset, 1, request.sizes.values[1], err);
}

static void matched(void *best, const struct search_result *match)
{
    *(struct search_result *)best = *match;
}

static int run_search(struct job *job, struct error *err)
{
    struct search_result best = {0};
    int rc = search_command_run(job, &(struct search_observer){search_opened, matched, &best}, err);
    if (rc || !job_leads(job))
        return rc;
    const double *seconds = job->context.times.seconds;
    printf("\tMin. index value %" PRId64 ", min. value: %f\n\n\tExecution time: %f ms\n",
           best.span.begin, best.distance, 1000 * (seconds[PHASE_COMPUTE] + seconds[PHASE_REFINE]));
    return flush_output(err);
}

static int run_mtss(struct job *job, struct error *err)
{
    if (request.searches)
        return run_search(job, err);
    struct transcript transcript = {.job = job};
    int rc = classify_command_run(
        job, &(struct classify_observer){opened, predicted, scored, &transcript}, err);
    free(transcript.predictions);
    return rc;
}

const struct command command_mtss = {
    .name = "mtss",
    .usage = "-t CLASSIFICATION|SUBSEQ_SEARCH -i ... -f ... -o ... -m ...",
    .purpose = "Run a command line written for MTSS",
    .details =
        "  -i CPU CHANNELS READ_MODE, or -i GPU CHANNELS THREADS READ_MODE (THREADS is not used)\n"
        "  -f FILES...          mode 0: DATA LABEL; 1: one for each channel; 2: TRAIN TEST\n"
        "  -k FOLDS [SHUFFLE]   cross-validate; in mode 2, on both files together\n"
        "  -o SERIES LENGTH     with -k; or else -o TRAIN TEST LENGTH\n"
        "  to search: -f TARGET QUERY -o LENGTH QUERY_LENGTH; mode 0 has a line for each instant,\n"
        "                       and mode 1 for each channel\n"
        "  -m 0|1|2 DTW|ED      dependent, independent, or rotation invariant\n"
        "  -d DEVICE            the first GPU to use\n"
        "  -v N                 print every N-th prediction, or with 0 none\n",
    .example = "-t CLASSIFICATION -i CPU 3 2 -f TRAIN TEST -o 100 50 152 -m 0 DTW",
    .uses_ranks = true,
    .uses_labels = true,
    .translate = translate,
    .run = run_mtss,
};
