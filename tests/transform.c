/* transform BACKEND SERIES CHANNELS LENGTH REPEATS
 *
 * MiniRocket's transform alone, on one thread, for comparing it with a peer's. It reads float32
 * series from standard input, and fits the biases to them. Standard output gets the struct
 * minirocket and then the features of the first WRITTEN_SERIES series. Standard error gets the
 * device, and the least seconds that a transform took, with its copies to the device. */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "core/clock.h"
#include "core/memory.h"
#include "core/minirocket.h"
#include "core/number.h"
#include "kernels/backend.h"

enum { WRITTEN_SERIES = 64 };

struct run {
    struct minirocket rocket;
    uint16_t written[WRITTEN_SERIES][ROCKET_FEATURES];
    struct series_set set;
    double *scratch;
    struct engine *engine;
    struct features *matrix;
};

static int read_and_fit(struct run *self, const struct shape *shape, struct error *err)
{
    const size_t values = (size_t)shape_all_values(shape);
    self->scratch = allocate(shape->max_length, sizeof *self->scratch, "biases", err);
    if (!self->scratch ||
        series_set_create(&self->set, shape, (struct range){0, shape->count}, PRECISION_F32, err))
        return ERR_RESOURCE;
    if (fread(self->set.values, sizeof(float), values, stdin) != values)
        return fail(err, ERR_INPUT, "the input is too short");
    minirocket_draw(&self->rocket, shape->count, shape->channels, shape->max_length, 0);
    for (int i = 0; i < minirocket_convolutions(&self->rocket); i++)
        minirocket_fit_biases(&self->rocket, i,
                              series_values(&self->set, self->rocket.convolutions[i].example),
                              self->scratch);
    return 0;
}

/* Processor time, where that is the whole time, does not count other jobs on the machine. */
static double seconds_on(const struct backend *backend)
{
    return backend == &backend_cuda ? clock_seconds() : (double)clock() / CLOCKS_PER_SEC;
}

static int transform(struct run *self, const struct backend *backend, int64_t repeats,
                     struct error *err)
{
    const int64_t count = self->set.shape.count;
    int rc = backend->open(&(struct placement){.threads = 1}, &self->engine, err);
    rc = rc ? rc : backend->open_features(self->engine, count, ROCKET_FEATURES, &self->matrix, err);
    double least = INFINITY;
    for (int64_t i = 0; i < repeats && !rc; i++) {
        const double started = seconds_on(backend);
        rc = self->matrix->transform(self->matrix, 0, &self->rocket, &self->set, err);
        least = fmin(least, seconds_on(backend) - started);
    }
    const struct range rows = range_from(0, WRITTEN_SERIES, count);
    rc = rc ? rc : self->matrix->fetch(self->matrix, rows, self->written[0], err);
    if (rc)
        return rc;
    fprintf(stderr, "device: %s\nseconds: %g\n", self->engine->device, least);
    const bool is_written =
        fwrite(&self->rocket, sizeof self->rocket, 1, stdout) == 1 &&
        fwrite(self->written, sizeof self->written[0] * (size_t)rows.end, 1, stdout) == 1 &&
        fflush(stdout) == 0;
    return is_written ? 0 : fail(err, ERR_RESOURCE, "cannot write the features");
}

int main(int argc, char **argv)
{
    enum { SERIES, CHANNELS, LENGTH, REPEATS, NUMBERS };
    int64_t numbers[NUMBERS] = {0};
    const struct backend *backend = argc == 2 + NUMBERS ? backend_find(argv[1]) : NULL;
    bool is_valid = backend;
    for (int i = 0; i < NUMBERS && is_valid; i++)
        is_valid = number_parse_count(text_of(argv[2 + i]), &numbers[i]) && numbers[i] > 0;
    if (!is_valid || numbers[LENGTH] < ROCKET_TAPS) {
        fputs("usage: transform BACKEND SERIES CHANNELS LENGTH REPEATS\n", stderr);
        return ERR_USAGE;
    }
    static struct run run;
    struct error err;
    const struct shape shape = {numbers[SERIES], numbers[CHANNELS], numbers[LENGTH],
                                numbers[LENGTH], NULL};
    int rc = read_and_fit(&run, &shape, &err);
    rc = rc ? rc : transform(&run, backend, numbers[REPEATS], &err);
    if (rc)
        fprintf(stderr, "transform: %s\n", err.message);
    features_close(run.matrix);
    if (run.engine)
        backend->close(run.engine);
    series_set_free(&run.set);
    free(run.scratch);
    return rc;
}
