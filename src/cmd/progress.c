#include "cmd/progress.h"

#include <math.h>

enum { BAR_WIDTH = 30, DURATION_SIZE = 32 };

static const char *duration_text(double seconds, char text[DURATION_SIZE])
{
    long whole = lround(fmin(seconds, 1e9));
    snprintf(text, DURATION_SIZE, "%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60, whole % 60);
    return text;
}

struct progress progress_start(FILE *stream, enum progress_style style, double now)
{
    struct progress progress = {.stream = stream, .style = style, .started = now, .shown = now};
    progress_update(&progress, 0, now);
    return progress;
}

static void return_to_bar(const struct progress *progress)
{
    bool is_above = progress->style == PROGRESS_RELAYED_BAR && progress->bar_is_drawn;
    fputs(is_above ? "\033[A\r" : "\r", progress->stream);
}

static void draw_bar(struct progress *progress, double done, const char *left)
{
    return_to_bar(progress);
    putc('[', progress->stream);
    for (int i = 0; i < BAR_WIDTH; i++)
        putc(i < (int)(done * BAR_WIDTH) ? '#' : '.', progress->stream);
    fprintf(progress->stream, "] %3d%%, %s left\033[K", (int)(100 * done), left);
    if (progress->style == PROGRESS_RELAYED_BAR)
        putc('\n', progress->stream);
    progress->bar_is_drawn = true;
}

void progress_update(struct progress *progress, double done, double now)
{
    /* Log lines thin out as the job goes on: from one in 5 seconds to one in 10 minutes. */
    double elapsed = now - progress->started;
    bool has_bar = progress->style != PROGRESS_LOG;
    double interval = has_bar ? 0.1 : fmin(fmax(elapsed / 3, 5), 600);
    bool bar_is_missing = has_bar && !progress->bar_is_drawn;
    if (!progress->stream || (now - progress->shown < interval && !bar_is_missing))
        return;
    progress->shown = now;
    char spent[DURATION_SIZE], left[DURATION_SIZE] = "-:--:--";
    if (done > progress->skipped)
        duration_text(elapsed * (1 - done) / (done - progress->skipped), left);
    if (has_bar)
        draw_bar(progress, done, left);
    else
        fprintf(progress->stream, "warpkin: %d%% done after %s, %s left\n", (int)(100 * done),
                duration_text(elapsed, spent), left);
    fflush(progress->stream);
}

void progress_clear(struct progress *progress)
{
    if (progress->bar_is_drawn) {
        return_to_bar(progress);
        /* A relayed line must end, or it would arrive late and erase something else. */
        fputs(progress->style == PROGRESS_RELAYED_BAR ? "\033[K\033[A\n" : "\033[K",
              progress->stream);
        fflush(progress->stream);
    }
    progress->bar_is_drawn = false;
}
