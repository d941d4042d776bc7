#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "core/memory.h"
#include "core/range.h"

enum { DEFLATE_BEST_RATIO = 1032, LARGEST_READ = 1 << 30 };

/* zlib passes a file that is not gzipped through unchanged. */
struct file_source {
    struct source base;
    gzFile file;
};

static int zlib_failure(gzFile file, struct error *err)
{
    int code = Z_OK, cause = errno;
    (void)gzerror(file, &code);
    if (code == Z_MEM_ERROR)
        return fail(err, ERR_RESOURCE, "out of memory while uncompressing; ask for more memory");
    if (code == Z_ERRNO || code == Z_OK)
        return fail(err, ERR_INPUT, "cannot be read: %s; check the file system", strerror(cause));
    return fail(err, ERR_INPUT, "the gzip data is %s; copy or download the file again",
                code == Z_BUF_ERROR ? "truncated" : "damaged");
}

static int file_read(struct source *source, char *buffer, int64_t size, int64_t *got,
                     struct error *err)
{
    gzFile file = ((struct file_source *)source)->file;
    int code = Z_OK;
    *got = gzread(file, buffer, (unsigned)min64(size, LARGEST_READ));
    if (*got == 0)
        (void)gzerror(file, &code);
    return *got < 0 || code != Z_OK ? zlib_failure(file, err) : 0;
}

static int file_seek(struct source *source, int64_t offset, struct error *err)
{
    gzFile file = ((struct file_source *)source)->file;
    source->position = gzseek(file, offset, SEEK_SET);
    return source->position == offset ? 0 : zlib_failure(file, err);
}

static void file_close(struct source *source)
{
    (void)gzclose(((struct file_source *)source)->file); /* it was only read */
    free(source);
}

static int open_regular(const char *path, int *descriptor, int64_t *size, struct error *err)
{
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*descriptor < 0)
        return fail(err, ERR_INPUT, "cannot be opened: %s; check the %s", strerror(errno),
                    errno == EACCES ? "permissions" : "path, on every node");
    struct stat status;
    int rc = 0;
    if (fstat(*descriptor, &status))
        rc = fail(err, ERR_INPUT, "cannot be read: %s; check the file system", strerror(errno));
    else if (S_ISDIR(status.st_mode))
        rc = fail(err, ERR_INPUT, "is a folder; name a file in it");
    else if (!S_ISREG(status.st_mode))
        rc = fail(err, ERR_INPUT,
                  "is a pipe or a device, and input is read more than once; save it to a file");
    if (rc)
        close(*descriptor);
    else
        *size = status.st_size;
    return rc;
}

int source_open(const char *path, struct source **source, struct error *err)
{
    int descriptor = -1;
    int64_t size = 0;
    int rc = open_regular(path, &descriptor, &size, err);
    if (rc)
        return rc;
    struct file_source *self = calloc(1, sizeof *self);
    gzFile file = self ? gzdopen(descriptor, "rb") : NULL;
    if (!file) {
        free(self);
        close(descriptor);
        return fail(err, ERR_RESOURCE, "out of memory while opening it; ask for more memory");
    }
    (void)gzbuffer(file, 128 << 10); /* fails only after the first read */
    bool compressed = !gzdirect(file);
    self->file = file;
    self->base = (struct source){.read = file_read,
                                 .seek = file_seek,
                                 .close = file_close,
                                 .most_bytes = compressed ? size * DEFLATE_BEST_RATIO : size,
                                 .compressed = compressed};
    *source = &self->base;
    return 0;
}

int source_read(struct source *source, void *buffer, int64_t size, int64_t *got, struct error *err)
{
    *got = 0;
    for (int64_t piece = 1; *got < size && piece > 0; *got += piece) {
        int rc = source->read(source, (char *)buffer + *got, size - *got, &piece, err);
        if (rc)
            return rc;
        source->position += piece;
    }
    return 0;
}

static int read_all(struct source *source, void *buffer, int64_t size, struct error *err)
{
    int64_t got = 0, end = source->position + size;
    int rc = source_read(source, buffer, size, &got, err);
    if (!rc && got < size)
        rc = fail(err, ERR_INPUT,
                  "is truncated: it ends before byte %" PRId64 "; copy or download it again", end);
    return rc;
}

int source_seek(struct source *source, int64_t offset, struct error *err)
{
    int rc = offset == source->position ? 0 : source->seek(source, offset, err);
    char skipped[1 << 14];
    while (!rc && source->position < offset)
        rc = read_all(source, skipped, min64(offset - source->position, sizeof skipped), err);
    return rc;
}

int source_read_at(struct source *source, int64_t offset, void *buffer, int64_t size,
                   struct error *err)
{
    int rc = source_seek(source, offset, err);
    return rc ? rc : read_all(source, buffer, size, err);
}

void source_close(struct source *source)
{
    if (source)
        source->close(source);
}
