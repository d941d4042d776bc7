#include "cmd/series_labels.h"

#include <string.h>

#include "io/open.h"

/* A reader that is not asked for labels still keeps a text file's first ones, to check them. They
 * often are all, and a second pass over the text is spared. */
static bool holds_all(const struct dataset *set, const struct read_options *reading)
{
    if (reading->wants_labels || !(set->has_labels || set->has_groups))
        return true;
    const bool is_as_stored = !reading->label_file && !reading->channels && !*set->processing;
    return is_as_stored && !set->has_groups && set->labels.count == set->shape.count;
}

/* Takes the labels, groups and names of classes from a second opening of the set's files. */
static int read_again(struct series_labels *self, enum series_side side, struct dataset *set,
                      struct names files, struct read_options reading, struct error *err)
{
    struct dataset again;
    reading.wants_labels = true;
    int rc = dataset_open(&again, files, &reading, err);
    if (rc == ERR_INPUT || rc == ERR_USAGE) {
        job_warn(self->job, "the result will lack the labels and groups of %s: %s", set->name,
                 err->message);
        rc = 0;
    } else if (!rc) {
        if (reading.label_file && strcmp(again.warning, set->warning) != 0 && *again.warning)
            job_warn(self->job, "%s: %s", again.name, again.warning);
        self->own[TAG_LABEL][side] = again.labels;
        self->own[TAG_GROUP][side] = again.groups;
        again.labels = again.groups = (struct labels){0};
        class_names_free(&set->class_names);
        set->class_names = again.class_names;
        again.class_names = (struct class_names){0};
    }
    dataset_close(&again);
    return rc;
}

static int find_lists(struct series_labels *self, enum series_side side, struct dataset *set,
                      struct names files, struct read_options reading, struct error *err)
{
    const bool is_held = holds_all(set, &reading);
    const int rc = is_held ? 0 : read_again(self, side, set, files, reading, err);
    const struct labels *held[TAGS] = {&set->labels, &set->groups};
    for (int tag = 0; tag < TAGS; tag++) {
        const struct labels *labels = is_held ? held[tag] : &self->own[tag][side];
        self->lists[tag][side].labels = labels->count == set->shape.count ? labels : NULL;
    }
    return rc;
}

/* Both sides get one type, so that a reader can compare them. */
static void choose_type(struct label_list lists[SIDES])
{
    bool is_text = false;
    for (int side = 0; side < SIDES; side++)
        is_text |= lists[side].labels && !labels_are_integers(lists[side].labels);
    for (int side = 0; side < SIDES; side++)
        lists[side].is_text = is_text;
}

static bool has_any(const struct source *source)
{
    return source->dataset.has_labels || source->dataset.has_groups;
}

int series_labels_open(struct series_labels *self, struct pair_inputs *inputs, struct job *job,
                       struct names train, struct names test, struct error *err)
{
    struct options *options = &job->options;
    *self = (struct series_labels){.job = job};
    options->reading.wants_labels = options->with_labels;
    job->stores_labels = options->with_labels || (options->output && path_is_hdf5(options->output));
    int rc = pair_inputs_open(inputs, job, train, test, err);
    if (rc || !job_leads(job) || !job->stores_labels)
        return rc;
    if (options->with_labels && !has_any(&inputs->train) && !has_any(pair_inputs_queries(inputs)))
        return fail(err, ERR_INPUT,
                    "--with-labels cannot apply, since no input has labels or groups; drop it");
    struct read_options reading = options->reading;
    reading.memory = job->context.resources.memory;
    reading.is_one_of_two = inputs->test != NULL;
    reading.label_file = options->train_labels;
    rc = find_lists(self, SIDE_TRAIN, &inputs->train.dataset, train, reading, err);
    reading.label_file = options->test_labels;
    reading.first_input = &inputs->train.dataset;
    if (!rc && inputs->test)
        rc = find_lists(self, SIDE_QUERIES, &inputs->test->dataset, test, reading, err);
    for (int tag = 0; tag < TAGS; tag++) {
        if (!inputs->test)
            self->lists[tag][SIDE_QUERIES] = self->lists[tag][SIDE_TRAIN];
        choose_type(self->lists[tag]);
    }
    return rc;
}

void series_labels_free(struct series_labels *self)
{
    for (int tag = 0; tag < TAGS; tag++)
        for (int side = 0; side < SIDES; side++)
            labels_free(&self->own[tag][side]);
}
