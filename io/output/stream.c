#include "io/output/stream.h"

static int stream_failure(const struct result *result, struct error *err)
{
    return atomic_write_failure(result->file.path ? result->file.path : "standard output", err);
}

int stream_start(struct result *result, struct error *err)
{
    struct stream_result *self = (struct stream_result *)result;
    self->stream = result->file.path ? fopen(result->file.temporary, "w") : stdout;
    return self->stream ? 0 : stream_failure(result, err);
}

int stream_check(const struct result *result, struct error *err)
{
    return ferror(((const struct stream_result *)result)->stream) ? stream_failure(result, err) : 0;
}

static int close_stream(struct result *result)
{
    struct stream_result *self = (struct stream_result *)result;
    FILE *stream = self->stream;
    self->stream = NULL;
    return !stream ? 0 : stream == stdout ? fflush(stream) : fclose(stream);
}

int stream_finish(struct result *result, struct error *err)
{
    return close_stream(result) ? stream_failure(result, err) : 0;
}

void stream_release(struct result *result)
{
    (void)close_stream(result); /* still open only if the table is being discarded */
}
