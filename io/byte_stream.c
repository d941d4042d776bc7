#include "io/byte_stream.h"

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
#include "core/stop.h"

enum { LARGEST_READ = 1 << 30, SKIP_BYTES = 1 << 16 };

struct file_source {
    struct byte_stream base;
    int descriptor;
    gzFile file; /* NULL unless it is gzipped; it then owns the descriptor */
};

static int system_failure(int cause, struct error *err)
{
    return fail(err, ERR_INPUT, "cannot be read: %s; check the file system", strerror(cause));
}

static int plain_read(struct byte_stream *source, char *buffer, int64_t size, int64_t *got,
                      struct error *err)
{
    do
        *got = pread(((struct file_source *)source)->descriptor, buffer, (size_t)size,
                     source->position);
    while (*got < 0 && errno == EINTR);
    return *got < 0 ? system_failure(errno, err) : 0;
}

static int plain_seek(struct byte_stream *source, int64_t offset, struct error *err)
{
    (void)err;
    source->position = offset;
    return 0;
}

static int zlib_failure(gzFile file, struct error *err)
{
    int code = Z_OK, cause = errno;
    (void)gzerror(file, &code);
    if (code == Z_MEM_ERROR)
        return fail(err, ERR_RESOURCE, "out of memory while uncompressing; ask for more memory");
    if (code == Z_ERRNO || code == Z_OK)
        return system_failure(cause, err);
    return fail(err, ERR_INPUT, "the gzip data is %s; copy or download the file again",
                code == Z_BUF_ERROR ? "truncated" : "damaged");
}

static int gzip_read(struct byte_stream *source, char *buffer, int64_t size, int64_t *got,
                     struct error *err)
{
    gzFile file = ((struct file_source *)source)->file;
    int code = Z_OK;
    *got = gzread(file, buffer, (unsigned)min64(size, LARGEST_READ));
    (void)gzerror(file, &code); /* newer zlibs report a truncation only once */
    return *got < 0 || code != Z_OK ? zlib_failure(file, err) : 0;
}

static int gzip_seek(struct byte_stream *source, int64_t offset, struct error *err)
{
    gzFile file = ((struct file_source *)source)->file;
    source->position = gzseek(file, offset, SEEK_SET);
    return source->position == offset ? 0 : zlib_failure(file, err);
}

static void file_close(struct byte_stream *source)
{
    const struct file_source *self = (struct file_source *)source;
    (void)(self->file ? gzclose(self->file) : close(self->descriptor)); /* it was only read */
    free(source);
}

static int open_regular(const char *path, int *descriptor, int64_t *size, struct error *err)
{
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*descriptor < 0)
        return fail(err, ERR_INPUT, "cannot be opened: %s; check the %s", strerror(errno),
                    errno == EACCES   ? "permissions"
                    : errno == EMFILE ? "limit on open files, with ulimit -Hn"
                                      : "path, on every node");
    struct stat status;
    int rc = 0;
    if (fstat(*descriptor, &status))
        rc = system_failure(errno, err);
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

int byte_stream_open(const char *path, struct byte_stream **source, struct error *err)
{
    int descriptor = -1;
    int64_t size = 0;
    int rc = open_regular(path, &descriptor, &size, err);
    if (rc)
        return rc;
    /* Check gzip's method and reserved flag bits too: too many raw signals start with its two magic
     * bytes by chance. */
    unsigned char magic[4];
    bool gzipped = pread(descriptor, magic, sizeof magic, 0) == sizeof magic &&
                   !memcmp(magic, "\x1f\x8b\x08", 3) && magic[3] < 32;
    struct file_source *self = calloc(1, sizeof *self);
    if (!self || (gzipped && !(self->file = gzdopen(descriptor, "rb")))) {
        free(self);
        close(descriptor);
        return fail(err, ERR_RESOURCE, "out of memory while opening it; ask for more memory");
    }
    self->descriptor = descriptor;
    self->base = (struct byte_stream){plain_read, plain_seek, file_close, .size = size,
                                      .is_plain_file = true};
    if (gzipped) {
        (void)gzbuffer(self->file, 32 << 10); /* fails only after the first read */
        self->base = (struct byte_stream){gzip_read, gzip_seek, file_close, .size = UNKNOWN_SIZE,
                                          .compressed = true};
    }
    *source = &self->base;
    return 0;
}

static void borrowed_close(struct byte_stream *source)
{
    free(source);
}

int byte_stream_borrow(int descriptor, struct byte_stream **source, struct error *err)
{
    struct stat status;
    if (fstat(descriptor, &status))
        return system_failure(errno, err);
    struct file_source *self = allocate(1, sizeof *self, "a reader", err);
    if (!self)
        return ERR_RESOURCE;
    *self = (struct file_source){
        {plain_read, plain_seek, borrowed_close, .size = status.st_size, .is_plain_file = true},
        .descriptor = descriptor};
    *source = &self->base;
    return 0;
}

int byte_stream_read(struct byte_stream *source, void *buffer, int64_t size, int64_t *got,
                     struct error *err)
{
    *got = 0;
    for (int64_t piece = 1; *got < size && piece > 0; *got += piece) {
        int rc = stop_check(err);
        rc = rc ? rc : source->read(source, (char *)buffer + *got, size - *got, &piece, err);
        if (rc)
            return rc;
        source->position += piece;
    }
    return 0;
}

static int read_all(struct byte_stream *source, void *buffer, int64_t size, struct error *err)
{
    int64_t got = 0, end = source->position + size;
    int rc = byte_stream_read(source, buffer, size, &got, err);
    if (!rc && got < size)
        rc = fail(err, ERR_INPUT,
                  "is truncated: it ends before byte %" PRId64 "; copy or download it again", end);
    return rc;
}

int byte_stream_seek(struct byte_stream *source, int64_t offset, struct error *err)
{
    int rc = offset == source->position ? 0 : source->seek(source, offset, err);
    char skipped[SKIP_BYTES];
    while (!rc && source->position < offset)
        rc = read_all(source, skipped, min64(offset - source->position, sizeof skipped), err);
    return rc;
}

int byte_stream_read_at(struct byte_stream *source, int64_t offset, void *buffer, int64_t size,
                        struct error *err)
{
    int rc = byte_stream_seek(source, offset, err);
    return rc ? rc : read_all(source, buffer, size, err);
}

int byte_stream_fetch(struct byte_stream *source, int64_t offset, void *buffer, int64_t size,
                      struct error *err)
{
    if (!source->is_plain_file)
        return byte_stream_read_at(source, offset, buffer, size, err);
    struct file_source own = *(struct file_source *)source; /* with a position of its own */
    return byte_stream_read_at(&own.base, offset, buffer, size, err);
}

int byte_stream_measure(struct byte_stream *source, int64_t *size, struct error *err)
{
    char skipped[SKIP_BYTES];
    for (int64_t got = 0; source->size == UNKNOWN_SIZE;) {
        int rc = byte_stream_read(source, skipped, sizeof skipped, &got, err);
        if (rc)
            return rc;
        if (got < SKIP_BYTES)
            source->size = source->position;
    }
    *size = source->size;
    return 0;
}

int byte_stream_changed(struct error *err)
{
    return fail(err, ERR_INPUT, "changed while it was being read; run again once it is complete");
}

void byte_stream_close(struct byte_stream *source)
{
    if (source)
        source->close(source);
}
