/* The report's heat map of a distance matrix. Each pixel is the mean of a block of distances. */
#include <math.h>
#include <stdlib.h>

#include "cmd/report/histogram.h"
#include "cmd/report/plot.h"
#include "cmd/report/sections.h"
#include "cmd/terminal.h"
#include "core/clock.h"
#include "core/memory.h"
#include "core/quantile.h"
#include "io/output/png.h"

enum { MOST_PIXELS = 512, MOST_READ = 1 << 26, PIECE = 1 << 17 };
enum { SHADES = PALETTE_SIZE - 1, NO_SHADE = SHADES };
enum { LONG_SIDE = 640, SHORT_SIDE = 160, KEY_WIDTH = 560 };

/* The fraction of pixels clipped at each end of the colour scale, so that outliers do not set
 * it. */
static const double CLIPPED_SHARE = 0.01;

struct pixel {
    double sum;
    int64_t count;
};

struct heat_map {
    const struct report *report;
    int64_t rows, columns, block_rows, block_columns, rows_read;
    bool is_one_set;
    struct pixel *pixels;
    double *values; /* a piece of a row, or a few rows; later, the pixels' means */
    struct histogram distances;
    struct picture picture;
    struct plot_axis shades;
};

static void add_piece(struct heat_map *self, int64_t row, struct range piece, const double *values)
{
    const int64_t block = piece.begin / self->block_columns;
    struct pixel *pixel = self->pixels + row / self->block_rows * self->picture.width + block;
    int64_t block_end = (block + 1) * self->block_columns;
    for (int64_t column = piece.begin; column < piece.end; column++) {
        const double value = values[column - piece.begin];
        if (column == block_end) {
            pixel++;
            block_end += self->block_columns;
        }
        pixel->sum += isfinite(value) ? value : 0;
        pixel->count += isfinite(value) != 0;
        if (column != row || !self->is_one_set)
            histogram_add(&self->distances, 0, value);
    }
}

/* Short rows are read several at a time, since HDF5 spends time on each chunk that a read meets. */
static int add_rows(struct heat_map *self, struct range rows, struct error *err)
{
    const int64_t height = max64(PIECE / self->columns, 1);
    int rc = 0;
    for (int64_t top = rows.begin; top < rows.end && !rc; top += height) {
        const struct range some = range_from(top, height, rows.end);
        for (int64_t first = 0; first < self->columns && !rc; first += PIECE) {
            const struct range piece = range_from(first, PIECE, self->columns);
            rc = result_reader_rows(self->report->reader, "distance", some, piece, self->values,
                                    err);
            for (int64_t row = top; row < some.end && !rc; row++)
                add_piece(self, row, piece, self->values + (row - top) * range_size(piece));
        }
    }
    self->rows_read += range_size(rows);
    return rc;
}

static int read_blocks(struct heat_map *self, struct error *err)
{
    const int64_t height = self->picture.height;
    const bool reads_all = self->rows <= MOST_READ / self->columns;
    struct progress progress = job_start_progress(self->report->job);
    int rc = 0;
    for (int64_t y = 0; y < height && !rc; y++) {
        const struct range block = range_from(y * self->block_rows, self->block_rows, self->rows);
        const int64_t size = range_size(block),
                      count =
                          reads_all ? size : clamp64(MOST_READ / self->columns / height, 1, size);
        if (count == size)
            rc = add_rows(self, block, err);
        for (int64_t i = 0; count < size && i < count && !rc; i++) {
            const int64_t row = block.begin + spaced_evenly(i, count, size);
            rc = add_rows(self, (struct range){row, row + 1}, err);
        }
        progress_update(&progress, (double)(y + 1) / (double)height, clock_seconds());
    }
    progress_clear(&progress);
    return rc;
}

/* The palette runs from dark to light, so that it can also be read in greyscale. */
static void fill_palette(struct picture *picture)
{
    static const double stops[][3] = {
        {20, 24, 72}, {16, 84, 148}, {32, 148, 156}, {150, 204, 124}, {253, 244, 190}};
    for (int shade = 0; shade < SHADES; shade++) {
        const double along = (shade + 0.5) / SHADES * (COUNT_OF(stops) - 1);
        const int stop = (int)along;
        for (int c = 0; c < 3; c++)
            picture->palette[shade][c] =
                (uint8_t)(stops[stop][c] + (along - stop) * (stops[stop + 1][c] - stops[stop][c]));
    }
    for (int c = 0; c < 3; c++)
        picture->palette[NO_SHADE][c] = UINT8_MAX;
}

/* Chooses the colour scale and gives each pixel its colour. Pixels on the diagonal of one set's
 * matrix hold zeros, so they do not count towards the scale. */
static void shade_pixels(struct heat_map *self)
{
    const int64_t count = self->picture.width * self->picture.height;
    int64_t known = 0;
    for (int64_t i = 0; i < count; i++) {
        const struct pixel *pixel = &self->pixels[i];
        const bool is_diagonal =
            self->is_one_set && count > 1 && i % (self->picture.width + 1) == 0;
        if (pixel->count > 0 && isfinite(pixel->sum) && !is_diagonal)
            self->values[known++] = pixel->sum / (double)pixel->count;
    }
    struct plot_axis *shades = &self->shades;
    *shades = axis_empty("distance");
    if (known > 0) {
        axis_include(shades, quantile(self->values, known, CLIPPED_SHARE));
        axis_include(shades, quantile(self->values, known, 1 - CLIPPED_SHARE));
    }
    if (shades->from >= shades->to)
        axis_widen(shades);
    for (int64_t i = 0; i < count; i++) {
        const struct pixel *pixel = &self->pixels[i];
        const double share = (pixel->sum / (double)max64(pixel->count, 1) - shades->from) /
                             (shades->to - shades->from);
        self->picture.pixels[i] =
            pixel->count ? (uint8_t)fmin(fmax(share * SHADES, 0), SHADES - 1) : NO_SHADE;
    }
}

static int draw_picture(const struct plot *plot, const struct picture *picture,
                        const char *description, struct error *err)
{
    plot_begin(plot, description);
    fprintf(plot->page,
            "<image x='%.0f' y='%.0f' width='%.0f' height='%.0f' preserveAspectRatio='none' href='",
            plot->left, plot->top, plot->right - plot->left, plot->bottom - plot->top);
    const int rc = png_print_uri(picture, plot->page, err);
    fputs("'/>\n", plot->page);
    plot_end(plot);
    return rc;
}

static int draw_key(const struct heat_map *self, struct error *err)
{
    uint8_t shades[SHADES];
    struct picture key = {.width = SHADES, .height = 1, .pixels = shades};
    for (int shade = 0; shade < SHADES; shade++)
        shades[shade] = (uint8_t)shade;
    fill_palette(&key);
    struct plot plot = plot_of(self->report->page, self->shades,
                               (struct plot_axis){"", 0, 1, SCALE_BARE}, KEY_WIDTH, 0);
    plot.top = 6;
    plot.bottom = 20;
    return draw_picture(&plot, &key, "colour scale", err);
}

static int draw_map(const struct heat_map *self, struct error *err)
{
    FILE *page = self->report->page;
    const double columns = (double)(self->picture.width * self->block_columns),
                 rows = (double)(self->picture.height * self->block_rows);
    const struct plot_axis x = {self->is_one_set ? "column" : "column: series of the second set",
                                -0.5, columns - 0.5, SCALE_WHOLE},
                           y = {self->is_one_set ? "row" : "row: series of the first set",
                                rows - 0.5, -0.5, SCALE_WHOLE};
    struct plot plot = plot_of(page, x, y, 0, 0);
    plot.right = plot.left + round(fmax(SHORT_SIDE, LONG_SIDE * fmin(columns / rows, 1)));
    plot.bottom = plot.top + round(fmax(SHORT_SIDE, LONG_SIDE * fmin(rows / columns, 1)));
    section_begin(page, "heat-map", "Heat map");
    page_say(page, "p",
             "%s by %s distances; dark is near. The colours span the 1st to the 99th percentile "
             "of the pixels.",
             grouped(self->rows).text, grouped(self->columns).text);
    if (self->block_rows > 1 || self->block_columns > 1)
        page_note(page, "Each pixel is the mean of a block of %s by %s.",
                  grouped(self->block_rows).text, grouped(self->block_columns).text);
    if (self->rows_read < self->rows)
        page_note(page, "The map and the histogram are of a sample: %s evenly spaced rows.",
                  grouped(self->rows_read).text);
    int rc = draw_picture(&plot, &self->picture, "heat map", err);
    rc = rc ? rc : draw_key(self, err);
    section_end(page);
    section_begin(page, "distances", self->is_one_set ? "Distances off the diagonal" : "Distances");
    histogram_draw(&self->distances, page, "distance", "entries");
    section_end(page);
    return rc;
}

int draw_matrix(const struct report *report, struct error *err)
{
    int64_t sizes[2] = {0};
    int rc = result_reader_sizes(report->reader, "distance", 2, sizes, err);
    if (rc || sizes[0] == 0 || sizes[1] == 0)
        return rc ? rc : report_damaged(report, "matrix", err);
    struct heat_map self = {report,
                            sizes[0],
                            sizes[1],
                            ceil_div(sizes[0], MOST_PIXELS),
                            ceil_div(sizes[1], MOST_PIXELS),
                            .is_one_set = report_is_of_one_set(report)};
    struct picture *picture = &self.picture;
    picture->height = ceil_div(self.rows, self.block_rows);
    picture->width = ceil_div(self.columns, self.block_columns);
    const int64_t count = picture->width * picture->height;
    picture->pixels = allocate(count, 1, "the heat map", err);
    self.pixels = allocate(count, sizeof *self.pixels, "the heat map", err);
    self.values = allocate(max64(count, PIECE), sizeof *self.values, "the heat map", err);
    rc = picture->pixels && self.pixels && self.values ? read_blocks(&self, err) : ERR_RESOURCE;
    if (!rc) {
        fill_palette(picture);
        shade_pixels(&self);
        rc = draw_map(&self, err);
    }
    free(self.values);
    free(self.pixels);
    free(picture->pixels);
    return rc;
}
