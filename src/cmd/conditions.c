#include "cmd/conditions.h"

#include "cmd/option_table.h"
#include "core/memory.h"

/* Each completes "OPTION has no effect, since ...". */
static const struct {
    unsigned condition;
    const char *reason;
} failures[] = {
    {HEEDS_TABLE, "no input is a text table; drop it"},
    {HEEDS_AXES, "no input that it is for is a plain array, a table or raw binary with such axes; "
                 "drop it, or save the samples as .npy"},
    {HEEDS_LABELS,
     "no input has such a column or array, and so none is left out of the samples; give labels as "
     "an array or a file of their own"},
    {HEEDS_COMBINE, "every input is one file; drop it"},
    {HEEDS_CHANNELS, "reads and sequences have fixed channels; drop it"},
    {HEEDS_LABEL_CONFLICT, "no series is put together from labelled rows or files; drop it"},
    {HEEDS_PADDING, "samples that are computed from bases have no padding; drop it"},
    {HEEDS_DTYPE, "every input was read as its name or its content says; to read one as raw "
                  "binary of that type, rename it to .raw"},
    {HEEDS_MODEL, "no input is FASTA, or raw reads that it would cut into events; drop it"},
    {HEEDS_EVENTS,
     "no input is raw reads or a signal to cut into events, which a subject never is; drop it"},
    {HEEDS_EVENT_COUNTS, "no input is cut into events; drop it, or add --events yes"},
    {HEEDS_SPREAD, "no input is FASTA, or cut into events; drop it"},
    {SUBJECT_IS_TABLE, "the subject is no text table; choose channels with --signals"},
    {QUERY_IS_TABLE, "the queries are no text table; choose channels with --signals"},
    {SUBJECT_HAS_AXES, "the subject's format fixes its axes; drop it"},
    {QUERY_HAS_AXES, "the queries' format fixes their axes; drop it"},
    {SUBJECT_IS_FASTA, "the subject is not FASTA, so no reads are mapped; drop it"},
    {USES_TRAIN_LABELS, "this command uses no labels; drop it"},
    {HAS_TEST_SET, "there is no test set; drop it, or add --test"},
    {USES_TEST_LABELS, "this command uses no labels; drop it"},
    {DEALS_FOLDS, "--folds loo leaves nothing to chance; drop it"},
    {DRAWS_DECOYS, "no decoys are drawn at random; drop it"},
    {WRITES_HDF5, "the result is not HDF5; drop it, or write FILE.h5"},
    {SIZES_TRIALS, "--pairs fixes the work; drop one of them"},
    {JOINS_ON_GRID, "this join compares all pairs, and only a grid's work is shared; drop it"},
    {JOINS_ALL_PAIRS, "this join uses a grid; drop it, or add --index none"},
    {HAS_GPU_TO_SHARE, "no rank uses a GPU; drop it, or add --backend cuda"},
    {MAY_PRUNE, "--no-prune overrides it; drop one of them"},
    {CAN_PRUNE_SO, "this back end does not prune in that way; drop it, or choose another"},
};

static const char *reason_for(unsigned failed)
{
    int i = 0;
    while (i + 1 < COUNT_OF(failures) && !(failures[i].condition & failed))
        i++;
    return failures[i].reason;
}

void conditions_learn(struct job *job, unsigned conditions, bool hold)
{
    const unsigned before = job->failed_conditions;
    job->failed_conditions |= hold ? 0 : conditions;
    for (int i = 0; i < option_count && job->failed_conditions != before && job_leads(job); i++) {
        const unsigned failed = option_table[i].warns_unless & job->failed_conditions;
        if (job->options.given[i] && failed && !(failed & before))
            job_warn(job, "%s has no effect, since %s", option_table[i].name, reason_for(failed));
    }
}

void conditions_add_input(struct job *job, const struct dataset *dataset, enum role role)
{
    unsigned heeded = dataset->heeded;
    if (role != ROLE_SET) {
        const struct search_request *search = &job->options.search;
        const bool is_subject = role == ROLE_SUBJECT;
        conditions_learn(job, is_subject ? SUBJECT_IS_TABLE : QUERY_IS_TABLE, heeded & HEEDS_TABLE);
        conditions_learn(job, is_subject ? SUBJECT_HAS_AXES : QUERY_HAS_AXES, heeded & HEEDS_AXES);
        if (*(is_subject ? search->subject_axes : search->query_axes))
            heeded &= ~(unsigned)HEEDS_AXES; /* it heeded those, and not --axes */
        if (dataset->has_labels && !dataset->labels_are_names)
            heeded |= HEEDS_LABELS; /* which adds the labels to a search's table */
    }
    job->heeded |= heeded;
}

int conditions_check(struct job *job, struct error *err)
{
    conditions_learn(job, ((1U << HEEDED_BITS) - 1) & ~job->heeded, false);
    for (int i = 0; i < option_count; i++) {
        const unsigned failed = option_table[i].refused_unless & job->failed_conditions;
        if (job->options.given[i] && failed)
            return fail(err, ERR_INPUT, "%s cannot apply, since %s", option_table[i].name,
                        reason_for(failed));
    }
    return 0;
}

int conditions_check_input(struct job *job, const struct dataset *dataset, struct error *err)
{
    conditions_add_input(job, dataset, ROLE_SET);
    return conditions_check(job, err);
}
