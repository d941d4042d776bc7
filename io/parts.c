/* dataset_visit_samples and its parallel form: read a data set in parts of series, so that no
 * series need fit in memory. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "core/samples.h"
#include "core/stop.h"
#include "io/dataset.h"
#include "io/read_tasks.h"

enum { PART_VALUES = 1 << 18 };

/* For interpolation: the nearest samples that are not missing, before and after the current part of
 * one channel. */
struct neighbors {
    struct indexed_sample before, after;
    bool knows_before;
};

/* One thread's way through a range of samples, a read at a time. A read is either whole series or a
 * part of one. */
struct walk {
    struct dataset *dataset;
    part_visitor *visit;
    void *context;
    int thread;
    int helpers;          /* the threads that check and visit each read, or 0 for only this one */
    int64_t step;         /* the most samples in a read */
    struct range samples; /* of the current read */
    double *values;       /* of the current read */
    double *outside;      /* scratch space for samples outside the current read */
    struct neighbors *neighbors;
};

/* A data set inside a wrapping reader has no name, since the outer one adds its own. */
static int named(const struct dataset *dataset, int rc, struct error *err)
{
    if (rc && dataset->name)
        error_prefix(err, "%s", dataset->name);
    return rc;
}

static int read_time(const struct walk *walk, int64_t series, struct range time, double *values,
                     struct error *err)
{
    struct dataset *dataset = walk->dataset;
    return named(dataset,
                 reader_read_time(dataset->reader, &dataset->shape, series, time, values, err),
                 err);
}

static int look_outside(struct walk *walk, int64_t series, struct range time, struct error *err)
{
    if (!walk->outside)
        walk->outside = allocate(walk->step * walk->dataset->shape.channels, sizeof *walk->outside,
                                 "reading series", err);
    return walk->outside ? read_time(walk, series, time, walk->outside, err) : ERR_RESOURCE;
}

static int refuse(const struct walk *walk, int64_t series, int64_t channel,
                  struct indexed_sample bad, bool ends_missing, struct error *err)
{
    return named(walk->dataset,
                 dataset_refuse_sample(walk->dataset, series, channel, bad, ends_missing, err),
                 err);
}

/* Finds the nearest sample that is not missing, starting at `at` and moving in a direction of 1 or
 * -1. If there is none, the result is NaN at a position just outside the series. */
static int find_known_sample(struct walk *walk, int64_t series, int64_t channel, int64_t at,
                             int direction, struct indexed_sample *found, struct error *err)
{
    const int64_t length = shape_length(&walk->dataset->shape, series);
    for (int64_t size = min64(PART_ALIGNMENT, walk->step); at >= 0 && at < length;
         size = min64(2 * size, walk->step)) {
        struct range time = direction > 0 ? range_from(at, size, length)
                                          : (struct range){max64(at + 1 - size, 0), at + 1};
        int rc = look_outside(walk, series, time, err);
        if (rc)
            return rc;
        for (; at >= time.begin && at < time.end; at += direction) {
            *found = (struct indexed_sample){
                at, walk->outside[channel * range_size(time) + at - time.begin]};
            if (!isnan(found->value))
                return isinf(found->value) ? refuse(walk, series, channel, *found, false, err) : 0;
        }
    }
    *found = (struct indexed_sample){at, NAN};
    return 0;
}

static int interpolate(struct walk *walk, const struct part *part, int64_t channel,
                       struct error *err)
{
    struct neighbors *near = &walk->neighbors[channel];
    double *values = part->values + channel * part->stride;
    const struct range time = part->time;
    int64_t last = range_size(time) - 1;
    int rc = 0;
    if (isnan(values[0]) && !near->knows_before)
        rc = find_known_sample(walk, part->series, channel, time.begin - 1, -1, &near->before, err);
    if (!rc && isnan(values[last]) && near->after.at < time.end)
        rc = find_known_sample(walk, part->series, channel, time.end, 1, &near->after, err);
    if (rc)
        return rc;
    struct indexed_sample before = near->before;
    while (last >= 0 && isnan(values[last]))
        last--;
    if (last >= 0)
        near->before = (struct indexed_sample){time.begin + last, values[last]};
    near->knows_before = true;
    int64_t at = samples_interpolate_between(values, time, before, near->after);
    if (at < 0)
        return 0;
    struct indexed_sample bad = isinf(values[at])
                                    ? (struct indexed_sample){time.begin + at, values[at]}
                                    : (struct indexed_sample){0, NAN};
    return refuse(walk, part->series, channel, bad, true, err);
}

static int check_channel(struct walk *walk, const struct part *part, int64_t channel,
                         bool is_finite, struct error *err)
{
    const double *values = part->values + channel * part->stride;
    const int64_t count = range_size(part->time);
    const int64_t at = is_finite ? -1 : samples_first_nonfinite(values, count);
    if (at < 0) {
        walk->neighbors[channel].before =
            (struct indexed_sample){part->time.end - 1, values[count - 1]};
        walk->neighbors[channel].knows_before = true;
        return 0;
    }
    if (walk->dataset->interpolates)
        return interpolate(walk, part, channel, err);
    const int64_t length = shape_length(&walk->dataset->shape, part->series);
    int rc = look_outside(walk, part->series, (struct range){length - 1, length}, err);
    return rc ? rc
              : refuse(walk, part->series, channel,
                       (struct indexed_sample){part->time.begin + at, values[at]},
                       isnan(walk->outside[channel]), err);
}

/* The part of the current read that lies in both `series` and `samples`. */
static struct part part_of(const struct walk *walk, int64_t series, struct range samples)
{
    const struct shape *shape = &walk->dataset->shape;
    const struct range whole = {shape_start(shape, series), shape_start(shape, series + 1)};
    const struct range held = range_overlap(whole, walk->samples);
    const struct range own = range_overlap(held, samples);
    return (struct part){series,
                         {own.begin - whole.begin, own.end - whole.begin},
                         walk->values + (held.begin - walk->samples.begin) * shape->channels +
                             (own.begin - held.begin),
                         range_size(held),
                         walk->thread};
}

/* Where task `task` of `count` begins in `samples`: at a multiple of PART_ALIGNMENT within a
 * series, or at an end of `samples`. */
static int64_t task_begin(const struct shape *shape, struct range samples, int64_t task,
                          int64_t count)
{
    const int64_t at = samples.begin + fraction_of(range_size(samples), task, count);
    if (at == samples.end)
        return at;
    return max64(at - (at - shape_start(shape, shape_find(shape, at))) % PART_ALIGNMENT,
                 samples.begin);
}

/* It may be empty. */
static struct range task_samples(const struct shape *shape, struct range samples, int64_t task,
                                 int64_t count)
{
    return (struct range){task_begin(shape, samples, task, count),
                          task_begin(shape, samples, task + 1, count)};
}

static int64_t values_in_read(const struct walk *walk)
{
    return range_size(walk->samples) * walk->dataset->shape.channels;
}

/* Whether the current read is known to be finite. Without helpers, it is not looked at here. */
static bool helpers_find_finite(const struct walk *walk)
{
    const int64_t count = values_in_read(walk);
    bool is_finite = true;
    if (!walk->helpers)
        return false;
#pragma omp parallel for num_threads(walk->helpers) reduction(&& : is_finite) if (count > CACHED_VALUES)
    for (int64_t at = 0; at < count; at += CACHED_VALUES)
        is_finite &=
            samples_first_nonfinite(walk->values + at, min64(CACHED_VALUES, count - at)) < 0;
    return is_finite;
}

/* `continues` says that the previous read ended where this one begins. */
static int check_read(struct walk *walk, struct range rows, bool continues, struct error *err)
{
    const bool is_finite = helpers_find_finite(walk);
    int rc = 0;
    /* Of finite series, only the last can matter to the next read. */
    for (int64_t i = is_finite ? rows.end - 1 : rows.begin; i < rows.end && !rc; i++) {
        const struct part part = part_of(walk, i, walk->samples);
        for (int64_t c = 0; c < walk->dataset->shape.channels && !rc; c++) {
            if (!continues || part.time.begin == 0)
                walk->neighbors[c] = (struct neighbors){{-1, NAN}, {-1, NAN}, part.time.begin == 0};
            rc = check_channel(walk, &part, c, is_finite, err);
        }
    }
    return rc;
}

/* Visits `samples`, which lie in the current read. */
static int visit_parts(const struct walk *walk, struct range samples, int thread, struct error *err)
{
    const struct shape *shape = &walk->dataset->shape;
    int rc = 0;
    for (int64_t i = shape_find(shape, samples.begin); !rc && range_size(samples) > 0; i++) {
        struct part part = part_of(walk, i, samples);
        part.thread = thread;
        rc = walk->visit(walk->context, &part, err);
        samples.begin += range_size(part.time);
    }
    return rc;
}

static int64_t tasks_in_read(const struct walk *walk)
{
    return ceil_div(values_in_read(walk), CACHED_VALUES);
}

static int help_visit(void *context, int64_t task, struct error *err)
{
    const struct walk *walk = context;
    return visit_parts(
        walk, task_samples(&walk->dataset->shape, walk->samples, task, tasks_in_read(walk)),
        parallel_thread(), err);
}

/* Sets the current read to the first that `left` needs, and returns its series. */
static struct range choose_read(struct walk *walk, struct range left, bool *is_whole)
{
    const struct shape *shape = &walk->dataset->shape;
    const int64_t series = shape_find(shape, left.begin), start = shape_start(shape, series);
    const int64_t cut_series = shape_find(shape, left.end);
    struct range rows = {series, series + 1};
    *is_whole =
        start == left.begin && series < cut_series && shape_length(shape, series) <= walk->step;
    if (*is_whole)
        rows = shape_take(shape, (struct range){series, cut_series}, walk->step * shape->channels);
    const int64_t end = min64(left.end, shape_start(shape, rows.end));
    walk->samples = range_from(left.begin, walk->step, end);
    if (walk->samples.end < end)
        walk->samples.end -= (walk->samples.end - start) % PART_ALIGNMENT;
    return rows;
}

static int read_and_visit(struct walk *walk, struct range rows, bool is_whole, bool continues,
                          struct error *err)
{
    struct dataset *dataset = walk->dataset;
    struct reader *reader = dataset->reader;
    int rc = is_whole ? named(dataset,
                              reader->read(reader, &dataset->shape, rows, walk->values, err), err)
                      : read_time(walk, rows.begin, part_of(walk, rows.begin, walk->samples).time,
                                  walk->values, err);
    rc = rc ? rc : stop_check(err);
    rc = rc ? rc : check_read(walk, rows, continues, err);
    if (rc)
        return rc;
    return walk->helpers ? in_parallel(walk->helpers, tasks_in_read(walk), help_visit, walk, err)
                         : visit_parts(walk, walk->samples, walk->thread, err);
}

/* Cuts `samples` into reads of about `values`, and makes those that overlap `wanted`. */
static int walk_through(struct walk *walk, struct range samples, struct range wanted,
                        int64_t values, struct error *err)
{
    if (range_size(samples) <= 0)
        return 0;
    const int64_t channels = walk->dataset->shape.channels;
    walk->step = max64(min64(values / channels, range_size(samples)), PART_ALIGNMENT);
    walk->values = allocate(min64(walk->step, range_size(samples)) * channels, sizeof *walk->values,
                            "reading series", err);
    walk->neighbors = allocate(channels, sizeof *walk->neighbors, "reading series", err);
    int rc = walk->values && walk->neighbors ? 0 : ERR_RESOURCE;
    for (; !rc && samples.begin < wanted.end; samples.begin = walk->samples.end) {
        bool is_whole = false;
        const struct range rows = choose_read(walk, samples, &is_whole);
        if (walk->samples.end > wanted.begin)
            rc = read_and_visit(walk, rows, is_whole, samples.begin > wanted.begin, err);
    }
    free(walk->neighbors);
    free(walk->outside);
    free(walk->values);
    return rc;
}

static int64_t values_in_order(const struct dataset *dataset)
{
    return max64(dataset->piece_values, PART_VALUES);
}

int dataset_visit_samples(struct dataset *dataset, struct range samples, part_visitor *visit,
                          void *context, struct error *err)
{
    return walk_through(&(struct walk){dataset, visit, .context = context}, samples, samples,
                        values_in_order(dataset), err);
}

struct tasks {
    struct walk walk; /* each task starts with a copy */
    struct range samples;
    int64_t count;
};

static int walk_task(void *context, int64_t task, struct error *err)
{
    const struct tasks *tasks = context;
    struct walk walk = tasks->walk;
    const struct range own = task_samples(&walk.dataset->shape, tasks->samples, task, tasks->count);
    walk.thread = parallel_thread();
    return walk_through(&walk, own, own, CACHED_VALUES, err);
}

static int ignore_part(void *context, const struct part *part, struct error *err)
{
    (void)context, (void)part, (void)err;
    return 0;
}

/* A read is checked channel after channel, so which of several faults is met first depends on
 * where reads end, and so on the threads. So the samples `failed` are checked again, in the reads
 * that dataset_visit_samples would make. If that finds no fault, `err` is unchanged. */
static int repeat_in_order(struct dataset *dataset, struct range samples, struct range failed,
                           struct error *err)
{
    struct error cause;
    const int rc = walk_through(&(struct walk){dataset, .visit = ignore_part}, samples, failed,
                                values_in_order(dataset), &cause);
    if (rc)
        *err = cause;
    return rc ? rc : ERR_INPUT;
}

int dataset_visit_samples_in_parallel(struct dataset *dataset, struct range samples, int threads,
                                      part_visitor *visit, void *context, struct error *err)
{
    const struct shape *shape = &dataset->shape;
    const int64_t piece = max64(PART_ALIGNMENT * shape->channels, CACHED_VALUES);
    struct walk walk = {dataset, visit, .context = context};
    struct range failed = {0};
    int rc = 0;
    if (reader_is_concurrent_by_time(dataset->reader)) {
        struct tasks tasks = {walk, samples,
                              read_tasks_for(range_size(samples) * shape->channels, threads)};
        int64_t task = 0;
        rc = in_parallel_until_failure(read_threads_for(piece, threads), tasks.count, walk_task,
                                       &tasks, &task, err);
        failed = rc ? task_samples(shape, samples, task, tasks.count) : failed;
    } else {
        walk.helpers = threads;
        rc = walk_through(&walk, samples, samples,
                          max64(values_in_order(dataset), min64(piece * threads, BUFFERED_VALUES)),
                          err);
        failed = walk.samples;
    }
    return rc == ERR_INPUT ? repeat_in_order(dataset, samples, failed, err) : rc;
}

struct excerpt {
    int64_t channels;
    struct range time;
    double *values;
};

static int copy_part(void *context, const struct part *part, struct error *err)
{
    (void)err;
    const struct excerpt *excerpt = context;
    double *out = excerpt->values + (part->time.begin - excerpt->time.begin);
    for (int64_t c = 0; c < excerpt->channels; c++)
        memcpy(out + c * range_size(excerpt->time), part->values + c * part->stride,
               (size_t)range_size(part->time) * sizeof *out);
    return 0;
}

int dataset_read_part(struct dataset *dataset, int64_t series, struct range time, double *values,
                      struct error *err)
{
    const struct shape *shape = &dataset->shape;
    const int rc = reader_read_time(dataset->reader, shape, series, time, values, err);
    if (rc || samples_first_nonfinite(values, range_size(time) * shape->channels) < 0)
        return named(dataset, rc, err);
    /* The walk finds the message, or the neighbours outside `time` that interpolation needs. */
    const int64_t start = shape_start(shape, series);
    return dataset_visit_samples(dataset, (struct range){start + time.begin, start + time.end},
                                 copy_part, &(struct excerpt){shape->channels, time, values}, err);
}

bool dataset_is_derived(const struct dataset *dataset)
{
    return dataset->reader->origin != NULL;
}

struct origin dataset_origin(const struct dataset *dataset, int64_t series, struct range time)
{
    if (dataset_is_derived(dataset))
        return dataset->reader->origin(dataset->reader, &dataset->shape, series, time);
    return (struct origin){shape_length(&dataset->shape, series), time, false};
}

uint64_t part_checksum(const struct shape *shape, const struct part *part)
{
    const int64_t length = shape_length(shape, part->series);
    uint64_t checksum = 0;
    for (int64_t c = 0; c < shape->channels; c++)
        checksum += samples_checksum_part(part->values + c * part->stride, range_size(part->time),
                                          part->series, c * length + part->time.begin);
    return checksum;
}
