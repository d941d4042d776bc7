#include "run/checkpoint.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/clock.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/stop.h"
#include "io/checkpoint/names.h"
#include "io/output/result.h"

/* By default a checkpoint is due after DEFAULT_SECONDS, or after COST_RATIO times what the last one
 * took if that is longer, so that checkpoints cost at most 1% of a run. */
static const double DEFAULT_SECONDS = 300, COST_RATIO = 100;

/* The part that holds the tracked variables. */
static const char TRACKED[] = "tracked";

/* A part that exists only if the result has its added columns. */
static const char ADDED_COLUMNS[] = "columns";

/* For each source, the part with the names of its groups, if those are files. */
static const char *const GROUP_NAMES[] = {"groups1", "groups2"};

struct variable {
    void *bytes;
    int64_t size;
};

struct checkpoint {
    struct checkpoint_settings settings;
    struct store *store;   /* on rank 0 */
    struct result *result; /* the sink's file; may be NULL */
    struct variable *tracked;
    int64_t tracked_count, tracked_capacity;
    int64_t outer_count; /* in an inner run, the tracked variables that outlive it */
    bool is_inner, is_restoring;
    double due; /* by clock_seconds */
    struct checkpoint_figures figures;
};

static void set_due(struct checkpoint *self, double last_cost)
{
    const double every = self->settings.every;
    self->due =
        clock_seconds() + (isnan(every) ? fmax(DEFAULT_SECONDS, COST_RATIO * last_cost) : every);
}

static struct store *store_of(const struct context *context)
{
    return context->checkpoint ? context->checkpoint->store : NULL;
}

int checkpoint_open(struct context *context, const struct checkpoint_settings *settings,
                    struct error *err)
{
    struct checkpoint *self = context->checkpoint = allocate(1, sizeof *self, "a checkpoint", err);
    if (!self)
        return ERR_RESOURCE;
    self->settings = *settings;
    context->unit_seconds = fmin(context->unit_seconds, settings->every);
    return context_is_root(context) ? store_open(settings->folder, &self->store, err) : 0;
}

/* What a checkpoint belongs to. Its text is part of the stored format. */
struct identity {
    const struct checkpoint *checkpoint;
    struct source *sources[2];
};

/* Inputs may be renamed between runs, so groups that are named after files count without their
 * names. */
static uint64_t checksum_of_labels(const struct labels *labels, bool are_files)
{
    uint64_t sum = 0;
    for (int64_t i = 0; i < labels->count; i++)
        sum = mix64(sum + (uint64_t)labels->classes[i] + 1);
    for (int64_t i = 0; i < labels->class_count && !are_files; i++, sum++)
        for (const char *letter = labels->names[i]; *letter; letter++)
            sum = mix64(sum + (unsigned char)*letter);
    return sum;
}

static void print_identity(const void *identity, FILE *stream)
{
    const struct identity *self = identity;
    const struct result *result = self->checkpoint->result;
    fprintf(stream, "command %s\ncolumns", self->checkpoint->settings.command);
    const int unnamed = result ? result->implied_columns + result->added_columns : 0;
    for (int i = 0; result && i < result->column_count - unnamed; i++)
        fprintf(stream, " %s", result->columns[i].name);
    fputc('\n', stream);
    if (result)
        fprintf(stream, "a result in %s\n", result->writer->format);
    for (int i = 0; i < 2 && self->sources[i]; i++) {
        const struct source *source = self->sources[i];
        const char *which = i ? "second" : "first";
        char shape[SHAPE_TEXT_SIZE];
        fprintf(stream, "%s input of %s with checksum %016" PRIx64 "\n", which,
                shape_text(source_shape(source), shape), source->checksum);
        fprintf(stream, "%s input's labels %016" PRIx64 " and groups %016" PRIx64 "\n", which,
                checksum_of_labels(&source->dataset.labels, false),
                checksum_of_labels(&source->dataset.groups, source->dataset.groups_are_files));
    }
    fputs(self->checkpoint->settings.settings, stream);
}

static int resume_on_root(struct context *context, const struct identity *identity,
                          struct error *err)
{
    struct checkpoint *self = context->checkpoint;
    struct store_finding finding = {0};
    char *text = print_to_memory(print_identity, identity, "a checkpoint", err);
    struct staging_file *staging = self->result ? &self->result->staging : NULL;
    int rc = text ? store_resume(self->store, text, staging ? staging_recover : NULL, staging,
                                 &finding, err)
                  : ERR_RESOURCE;
    free(text);
    rc = rc || !staging ? rc : warning_log_restore(self->result->warnings, self->store, err);
    /* Otherwise the rows of one group would have two names, once its file was renamed. */
    for (int i = 0; i < 2 && identity->sources[i] && !rc; i++)
        if (identity->sources[i]->dataset.groups_are_files)
            rc = store_keep_names(self->store, GROUP_NAMES[i],
                                  &identity->sources[i]->dataset.groups, err);
    if (!rc && finding.has_damage)
        context_warn(context, "%s: a checkpoint is damaged, so the work goes on from %s",
                     self->settings.folder, finding.has_state ? "the other one" : "its beginning");
    self->figures.has_resumed = finding.has_state;
    if (!rc && finding.has_state && self->result && store_unread(self->store, ADDED_COLUMNS) == 0)
        result_drop_added_columns(self->result);
    return rc ? rc : result_start(self->result, err);
}

int checkpoint_resume(struct context *context, struct source *first, struct source *second,
                      const struct sink *sink, struct error *err)
{
    struct checkpoint *self = context->checkpoint;
    if (!self || self->is_inner)
        return 0;
    context_enter(context, PHASE_WRITE);
    self->result = sink->file;
    int rc =
        self->store ? resume_on_root(context, &(struct identity){self, {first, second}}, err) : 0;
    bool *has_resumed = &self->figures.has_resumed;
    rc = team_broadcast(context->team, rc, has_resumed, sizeof *has_resumed, err);
    self->is_restoring = *has_resumed;
    set_due(self, 0);
    return rc;
}

bool checkpoint_has_resumed(const struct context *context)
{
    return context->checkpoint && context->checkpoint->is_restoring;
}

void checkpoint_begin_inner(struct context *context)
{
    struct checkpoint *self = context->checkpoint;
    if (!self)
        return;
    self->is_inner = true;
    self->outer_count = self->tracked_count;
}

void checkpoint_end_inner(struct context *context)
{
    struct checkpoint *self = context->checkpoint;
    if (!self)
        return;
    self->is_inner = self->is_restoring = false;
    self->tracked_count = self->outer_count;
}

int checkpoint_track(struct context *context, void *bytes, int64_t size, struct error *err)
{
    struct checkpoint *self = context->checkpoint;
    if (!store_of(context))
        return 0;
    struct variable *all = grow(self->tracked, &self->tracked_capacity, self->tracked_count + 1,
                                sizeof *all, "a checkpoint", err);
    if (!all)
        return ERR_RESOURCE;
    self->tracked = all;
    all[self->tracked_count++] = (struct variable){bytes, size};
    return self->is_restoring ? store_read(self->store, TRACKED, bytes, size, err) : 0;
}

int checkpoint_track_shared(struct context *context, void *bytes, int64_t size, struct error *err)
{
    if (!context->checkpoint)
        return 0;
    return team_broadcast(context->team, checkpoint_track(context, bytes, size, err), bytes, size,
                          err);
}

int checkpoint_read_on_root(struct context *context, const char *part, void *bytes, int64_t size,
                            struct error *err)
{
    return store_of(context) ? store_read(store_of(context), part, bytes, size, err) : 0;
}

int checkpoint_read(struct context *context, const char *part, void *bytes, int64_t *size,
                    struct error *err)
{
    *size = store_of(context) ? min64(*size, store_unread(store_of(context), part)) : 0;
    if (!context->checkpoint)
        return 0;
    int rc = checkpoint_read_on_root(context, part, bytes, *size, err);
    rc = team_broadcast(context->team, rc, size, sizeof *size, err);
    *size = rc ? 0 : *size;
    return team_broadcast(context->team, rc, bytes, *size, err);
}

int checkpoint_put(struct context *context, const char *part, const void *bytes, int64_t size,
                   struct error *err)
{
    return store_of(context) ? store_put(store_of(context), part, bytes, size, err) : 0;
}

bool checkpoint_is_due(const struct context *context)
{
    return context->checkpoint && clock_seconds() >= context->checkpoint->due;
}

int checkpoint_check_inputs(const struct context *context, struct error *err)
{
    return context->checkpoint ? input_files_check_unchanged(context->inputs, err) : 0;
}

static int commit_on_root(struct checkpoint *self, struct error *err)
{
    int rc = result_save(self->result, err);
    rc = rc || !self->result ? rc : warning_log_save(self->result->warnings, self->store, err);
    for (int64_t i = 0; i < self->tracked_count && !rc; i++)
        rc = store_put(self->store, TRACKED, self->tracked[i].bytes, self->tracked[i].size, err);
    if (!rc && self->result && self->result->added_columns > 0)
        rc = store_put(self->store, ADDED_COLUMNS, "y", 1, err);
    return rc ? rc : store_commit(self->store, err);
}

int checkpoint_commit(struct context *context, double started, struct error *err)
{
    struct checkpoint *self = context->checkpoint;
    const int rc = self->store ? commit_on_root(self, err) : 0;
    const double cost = clock_seconds() - started;
    self->figures.saved++;
    self->figures.seconds += cost;
    set_due(self, cost);
    return rc;
}

int checkpoint_stopped(const struct context *context, struct error *err)
{
    if (!context->checkpoint)
        return stop_fail(err);
    return fail(err, ERR_STOPPED, "progress is saved in %s; run the same command to resume",
                context->checkpoint->settings.folder);
}

struct checkpoint_figures checkpoint_discard(struct context *context)
{
    if (store_of(context))
        store_discard(store_of(context));
    return context->checkpoint ? context->checkpoint->figures : (struct checkpoint_figures){0};
}

void checkpoint_close(struct context *context)
{
    if (context->checkpoint) {
        store_close(context->checkpoint->store);
        free(context->checkpoint->tracked);
    }
    free(context->checkpoint);
    context->checkpoint = NULL;
}
