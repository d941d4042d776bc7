/* All distances. Ranks hold the columns; in each round every rank computes a tile, and rank 0
 * stores them. */
#include <inttypes.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "cmd/experiment.h"
#include "core/memory.h"
#include "core/triangle.h"
#include "io/output/matrix_file.h"

enum { TILE_SIDE = 2048, TILE_VALUES = 1 << 21 };

/* As it travels to rank 0. */
struct tile {
    struct range rows, columns;
    double distances[];
};

struct matrix {
    struct experiment experiment;
    struct matrix_file *file;
    struct tile *tile;
    double *mirrored;
    int64_t batch_size;

    /* What this rank has left to do. */
    int next_block;
    struct block block;
    struct range rows, columns_left;
    struct series_set queries;
};

/* Moves on to the next rows, and to the next block after its last. Returns false at the end. */
static bool next_rows(struct matrix *self)
{
    struct experiment *experiment = &self->experiment;
    const struct team *team = &experiment->job->team;
    const struct shape *train = &experiment->train.dataset.shape;
    bool symmetric = experiment_is_symmetric(experiment);
    while (self->rows.end == self->block.rows.end || range_size(self->block.columns) == 0) {
        if (self->next_block == (symmetric ? triangle_blocks(team->size) : 1))
            return false;
        self->block = triangle_block(train, team->rank, team->size, self->next_block++);
        if (!symmetric)
            self->block = (struct block){
                {0, experiment->queries->dataset.shape.count}, self->block.columns, false};
        self->rows.end = self->block.rows.begin;
    }
    int64_t size = self->block.is_diagonal ? experiment_diagonal_rows(experiment, self->batch_size)
                                           : self->batch_size;
    self->rows = experiment_take(experiment, experiment->queries,
                                 (struct range){self->rows.end, self->block.rows.end}, size);
    self->columns_left = block_columns(&self->block, self->rows);
    return true;
}

/* Leaves the tile without rows if this rank has finished. */
static int compute_tile(struct matrix *self, struct error *err)
{
    struct experiment *experiment = &self->experiment;
    struct tile *tile = self->tile;
    *tile = (struct tile){0};
    if (range_size(self->columns_left) == 0) {
        if (!next_rows(self))
            return 0;
        series_set_free(&self->queries);
        int rc = experiment_read(experiment, experiment->queries, self->rows, &self->queries, err);
        if (rc)
            return rc;
    }
    tile->rows = self->rows;
    tile->columns = range_from(self->columns_left.begin, TILE_VALUES / range_size(self->rows),
                               self->columns_left.end);
    self->columns_left.begin = tile->columns.end;
    int64_t first = experiment->shard.first_id;
    const struct batch batch = {.queries = &self->queries,
                                .columns = {tile->columns.begin - first, tile->columns.end - first},
                                .costs = tile->distances};
    int rc = experiment_compare(experiment, &batch, err);
    for (int64_t i = 0; i < range_size(tile->rows) * range_size(tile->columns) && !rc; i++)
        tile->distances[i] = metric_distance(&experiment->metric, tile->distances[i]);
    return rc;
}

static int store_tile(void *context, struct error *err)
{
    const struct matrix *self = context;
    const struct tile *tile = self->tile;
    int64_t height = range_size(tile->rows), width = range_size(tile->columns);
    if (height == 0)
        return 0;
    int rc = matrix_file_write(self->file, tile->rows, tile->columns, tile->distances, err);
    if (rc || !experiment_is_symmetric(&self->experiment))
        return rc;
    for (int64_t j = 0; j < width; j++)
        for (int64_t i = 0; i < height; i++)
            self->mirrored[j * height + i] = tile->distances[i * width + j];
    return matrix_file_write(self->file, tile->columns, tile->rows, self->mirrored, err);
}

static int compute_tiles(struct matrix *self, int rc, struct error *err)
{
    struct experiment *experiment = &self->experiment;
    struct job *job = experiment->job;
    double share = (double)experiment->train.dataset.shape.count *
                   (double)experiment->queries->dataset.shape.count / job->team.size /
                   (1 + experiment_is_symmetric(experiment));
    rc = experiment_batch_size(experiment, rc, experiment->queries, TILE_SIDE, &self->batch_size,
                               err);
    for (double busy = rc == 0; busy > 0 && self->tile;) {
        rc = rc ? rc : compute_tile(self, err);
        int64_t values = range_size(self->tile->rows) * range_size(self->tile->columns);
        busy = values > 0;
        job_enter(job, PHASE_REDUCE);
        rc = team_max(&job->team, rc, &busy, 1, err);
        if (rc)
            break;
        job_enter(job, PHASE_WRITE);
        rc = team_relay(&job->team, self->tile,
                        (int)(sizeof *self->tile + (size_t)values * sizeof(double)),
                        sizeof *self->tile + TILE_VALUES * sizeof(double), store_tile, self, err);
        experiment_show(experiment, (double)experiment->pairs / share);
    }
    return rc;
}

static int prepare(struct matrix *self, struct job *job, struct error *err)
{
    int64_t rows = self->experiment.queries->dataset.shape.count,
            columns = self->experiment.train.dataset.shape.count;
    double bytes = matrix_file_bytes(job->options.output, rows, columns);
    job_report_metric(job, &self->experiment.metric, NULL);
    job_report(job, "rows", "%" PRId64, rows);
    job_report(job, "columns", "%" PRId64, columns);
    job_report(job, "disk_mb", "%.0f", bytes / 1e6);
    self->tile = allocate(1, sizeof *self->tile + TILE_VALUES * sizeof(double), "a tile", err);
    self->mirrored = allocate(TILE_VALUES, sizeof(double), "a tile", err);
    if (!self->tile || !self->mirrored)
        return ERR_RESOURCE;
    if (!job_leads(job))
        return 0;
    if (!job->options.quiet)
        fprintf(stderr,
                "warpkin: the matrix of %" PRId64 " x %" PRId64 " takes up to %.3g GB of disk\n",
                rows, columns, bytes / 1e9);
    int rc = matrix_file_open(job->options.output, rows, columns, &self->file, err);
    return rc ? rc
              : result_describe(matrix_file_result(self->file), "command_line", job->command_line,
                                err);
}

static int run_matrix(struct job *job, struct error *err)
{
    if (!job->options.output)
        return fail(err, ERR_USAGE,
                    "matrix needs somewhere to write; add -o FILE.h5, -o FILE.csv or -o -");
    struct matrix self = {0};
    int rc = experiment_open_operands(&self.experiment, job, err);
    if (!rc) {
        rc = prepare(&self, job, err);
        rc = experiment_start(&self.experiment, rc, matrix_file_result(self.file), err);
        rc = compute_tiles(&self, rc, err);
        rc = experiment_finish(&self.experiment, rc, err);
    }
    rc = job_finish(job, rc, matrix_file_result(self.file), err);
    result_close(matrix_file_result(self.file));
    series_set_free(&self.queries);
    experiment_close(&self.experiment);
    free(self.tile);
    free(self.mirrored);
    return rc;
}

const struct command command_matrix = {
    .name = "matrix",
    .usage = "A [B] -o FILE [options]",
    .purpose = "Compute all distances between two sets, or within one",
    .details = "There is a row for each series of A, and a column for each of B. With --rotate, B "
               "is shifted.\n",
    .groups = TAKES_EXPERIMENT | TAKES_RADIUS,
    .fewest_operands = 1,
    .most_operands = 2,
    .uses_ranks = true,
    .run = run_matrix,
};
