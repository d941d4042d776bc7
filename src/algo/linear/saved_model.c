#include "algo/linear/saved_model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* Each is a whole number below 2^32. */
enum { LAYOUT, KIND, ZNORM, CLASSES, COUNT, CHANNELS, LENGTH, SEED_HIGH, SEED_LOW, HEAD_SIZE };

enum { FIRST_LAYOUT = 0x574b0001 };

static double kind_of(const char *classifier)
{
    return *classifier; /* their first letters differ */
}

static int64_t block_size(const struct coefficients *model)
{
    return coefficients_block_bytes(model) / (int64_t)sizeof(double);
}

static int64_t size_for(const struct encoder *encoder, int64_t classes)
{
    const struct coefficients shape = {classes, .columns = encoder_columns(encoder)};
    return HEAD_SIZE + encoder->state_size + block_size(&shape) + classes;
}

int saved_model_deliver(const struct training *training, const struct encoder_origin *origin,
                        const struct fitted_sink *sink, struct error *err)
{
    const struct encoder *encoder = training->encoder;
    const struct coefficients *model = &training->model;
    const int64_t size = size_for(encoder, model->classes);
    const double head[] = {[LAYOUT] = FIRST_LAYOUT,
                           [KIND] = kind_of(encoder->name),
                           [ZNORM] = training->preparation.metric->znorm,
                           [CLASSES] = (double)model->classes,
                           [COUNT] = (double)origin->train.count,
                           [CHANNELS] = (double)origin->train.channels,
                           [LENGTH] = (double)origin->train.max_length,
                           [SEED_HIGH] = (double)(origin->seed >> 32),
                           [SEED_LOW] = (uint32_t)origin->seed};
    double *values = allocate(size, sizeof *values, "a linear model", err);
    int64_t *order = labels_in_order(&training->train->dataset.labels, err);
    int rc = values && order ? 0 : ERR_RESOURCE;
    if (!rc) {
        memcpy(values, head, sizeof head);
        encoder->save(encoder, values + HEAD_SIZE);
        memcpy(values + HEAD_SIZE + encoder->state_size, model->means,
               (size_t)coefficients_block_bytes(model));
        for (int64_t i = 0; i < model->classes; i++)
            values[size - model->classes + i] = (double)order[model->classes + i];
        const struct series_set set = {
            {1, 1, size, size, NULL}, 0, PRECISION_F64, .values = values};
        rc = sink->take(sink->state, &set, order, err);
    }
    free(values);
    free(order);
    return rc;
}

static int refuse(const struct saved_model *self, const char *classifier, struct error *err)
{
    return fail(err, ERR_INPUT,
                "%s: is not a model of --classifier %s; pass what fitting gave, as float64",
                self->name, classifier);
}

static bool is_whole_below(double value, double limit)
{
    return value >= 0 && value < limit && value == floor(value);
}

static int copy_values(void *saved, struct range rows, double *values, struct error *err)
{
    const struct saved_model *self = saved;
    (void)rows;
    (void)err;
    memcpy(self->values, values, (size_t)self->size * sizeof *values);
    return 0;
}

int saved_model_read(struct saved_model *self, struct source *source, const char *classifier,
                     const struct metric *metric, struct error *err)
{
    const struct shape *shape = source_shape(source);
    *self = (struct saved_model){source->dataset.name, .size = shape_all_values(shape)};
    if (shape->count != 1 || self->size < HEAD_SIZE)
        return refuse(self, classifier, err);
    const double *head = self->values = allocate(self->size, sizeof *head, "a linear model", err);
    const int rc =
        head ? source_visit(source, (struct range){0, 1}, copy_values, self, err) : ERR_RESOURCE;
    if (rc)
        return rc;
    bool is_sound = head[LAYOUT] == FIRST_LAYOUT && head[KIND] == kind_of(classifier) &&
                    head[CLASSES] > 0 && head[COUNT] > 0;
    for (int i = 0; i < HEAD_SIZE; i++)
        is_sound &= is_whole_below(head[i], 0x1p32);
    if (!is_sound)
        return refuse(self, classifier, err);
    if (head[ZNORM] != metric->znorm)
        return fail(err, ERR_USAGE, "%s: was fitted %s --znorm; predict in the same way",
                    self->name, metric->znorm ? "without" : "with");
    const int64_t length = (int64_t)head[LENGTH];
    self->classes = (int64_t)head[CLASSES];
    self->origin = (struct encoder_origin){
        {(int64_t)head[COUNT], (int64_t)head[CHANNELS], length, length, NULL},
        (uint64_t)head[SEED_HIGH] << 32 | (uint64_t)head[SEED_LOW]};
    return 0;
}

int saved_model_check(const struct saved_model *self, const struct encoder *encoder,
                      struct error *err)
{
    return self->classes <= self->size / encoder_columns(encoder) &&
                   self->size == size_for(encoder, self->classes)
               ? 0
               : refuse(self, encoder->name, err);
}

int saved_model_restore(struct saved_model *self, struct training *training, struct error *err)
{
    struct encoder *encoder = training->encoder;
    encoder->restore(encoder, self->values + HEAD_SIZE);
    memcpy(training->model.means, self->values + HEAD_SIZE + encoder->state_size,
           (size_t)coefficients_block_bytes(&training->model));
    self->places = self->values + self->size - self->classes;
    for (int64_t i = 0; i < self->classes; i++)
        if (!is_whole_below(self->places[i], (double)self->classes))
            return refuse(self, encoder->name, err);
    return 0;
}
