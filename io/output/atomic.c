#include "io/output/atomic.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/memory.h"
#include "io/disk.h"

static const mode_t NO_TARGET = (mode_t)-1;

/* The temporary name of the file that is being written, or NULL. */
static _Atomic(const char *) unfinished;

void atomic_remove_unfinished(void)
{
    const char *path = unfinished;
    if (path)
        unlink(path);
}

int atomic_write_failure(const char *path, struct error *err)
{
    const char *remedy = "free some space or choose another place";
    if (errno == ENOENT)
        remedy = "create its folder first";
    else if (errno == ENOTDIR)
        remedy = "a file has the folder's name, so choose another";
    else if (errno == EACCES || errno == EPERM || errno == EROFS)
        remedy = "choose a place that you may write to";
    else if (errno == ENAMETOOLONG)
        remedy = "choose a shorter name";
    return fail(err, ERR_RESOURCE, "%s: cannot be written: %s; %s", path, strerror(errno), remedy);
}

static size_t folder_size(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

static const char *folder_of(const char *path, char folder[PATH_MAX])
{
    snprintf(folder, PATH_MAX, "%.*s.", (int)folder_size(path), path);
    return folder;
}

bool atomic_is_same_target(const char *a, const char *b)
{
    char path[PATH_MAX];
    struct stat first, second;
    return strcmp(a + folder_size(a), b + folder_size(b)) == 0 &&
           stat(folder_of(a, path), &first) == 0 && stat(folder_of(b, path), &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* In a folder such as /tmp, only a file's owner may replace it. */
static bool is_protected(const char *target, const struct stat *file)
{
    char path[PATH_MAX];
    struct stat folder;
    uid_t user = geteuid();
    return stat(folder_of(target, path), &folder) == 0 && (folder.st_mode & S_ISVTX) && user != 0 &&
           user != file->st_uid && user != folder.st_uid;
}

/* Checks that an existing target may be replaced. Sets `mode` to its permissions, or NO_TARGET. */
static int inspect_target(const struct atomic_file *file, mode_t *mode, struct error *err)
{
    struct stat status;
    if (stat(file->target, &status) == 0) {
        *mode = status.st_mode & 0777;
        if (!S_ISREG(status.st_mode))
            return fail(err, ERR_RESOURCE, "%s: is not an ordinary file; choose another name",
                        file->path);
        errno = EPERM;
        return is_protected(file->target, &status) || access(file->target, W_OK)
                   ? atomic_write_failure(file->path, err)
                   : 0;
    }
    *mode = NO_TARGET;
    return errno == ENOENT ? 0 : atomic_write_failure(file->path, err);
}

/* Creates and opens a file with a unique name in the target's folder, and returns that name. */
static char *make_named(const struct atomic_file *file, int *descriptor, struct error *err)
{
    static const char pattern[] = ".warpkin-partial-XXXXXX";
    const size_t folder = folder_size(file->target);
    char *name = allocate((int64_t)(folder + sizeof pattern), 1, "a file's name", err);
    if (!name)
        return NULL;
    memcpy(name, file->target, folder);
    memcpy(name + folder, pattern, sizeof pattern);
    if ((*descriptor = mkostemp(name, O_CLOEXEC)) >= 0)
        return name;
    (void)atomic_write_failure(file->path, err);
    free(name);
    return NULL;
}

static int open_nameless(const struct atomic_file *file, mode_t mode, char path[NAMELESS_SIZE])
{
    char folder[PATH_MAX];
    const int descriptor =
        open(folder_of(file->target, folder), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    snprintf(path, NAMELESS_SIZE, "/proc/self/fd/%d", descriptor);
    return descriptor;
}

static bool give_name(const char *nameless, const char *name)
{
    return linkat(AT_FDCWD, nameless, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

/* Whether a nameless file can be created here and later linked to `name`. Such a file vanishes even
 * after SIGKILL, but not every file system supports it, and a trial now is better than failing to
 * name the result at the end. */
static bool supports_nameless(const struct atomic_file *file, const char *name)
{
    char nameless[NAMELESS_SIZE];
    const int descriptor = open_nameless(file, 0600, nameless);
    if (descriptor < 0)
        return false;
    const bool can = unlink(name) == 0 && give_name(nameless, name) && unlink(name) == 0;
    close(descriptor);
    return can;
}

static int begin_named(struct atomic_file *file, const char *path, mode_t *mode, struct error *err)
{
    *file = (struct atomic_file){.path = path, .target = realpath(path, NULL)};
    if (!file->target && !(file->target = copy_text(path, strlen(path), err)))
        return ERR_RESOURCE;
    int rc = inspect_target(file, mode, err);
    if (rc)
        return rc;
    if (!(file->temporary = file->name = make_named(file, &file->descriptor, err)))
        return ERR_RESOURCE;
    unfinished = file->name;
    return 0;
}

int atomic_begin(struct atomic_file *file, const char *path, struct error *err)
{
    mode_t mode = 0;
    const int rc = begin_named(file, path, &mode, err);
    if (rc)
        return rc;
    const bool is_nameless = supports_nameless(file, file->name);
    close(file->descriptor);
    /* The file is created anew, so that the kernel applies the umask: a process can read its umask
     * only by changing it. If the unlink fails for a file that exists, O_EXCL reports it. */
    (void)unlink(file->name);
    const mode_t initial = mode == NO_TARGET ? 0666 : 0600;
    file->descriptor = is_nameless
                           ? open_nameless(file, initial, file->nameless)
                           : open(file->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, initial);
    file->temporary = is_nameless ? file->nameless : file->name;
    if (file->descriptor < 0)
        return atomic_write_failure(path, err);
    if (mode != NO_TARGET)
        (void)fchmod(file->descriptor, mode); /* some file systems have no permissions to set */
    return 0;
}

int atomic_check_space(const struct atomic_file *file, double bytes, struct error *err)
{
    return disk_check_space(file->descriptor, file->path, bytes, err);
}

bool atomic_is_beside(const struct atomic_file *file, int descriptor)
{
    struct stat own, other;
    return !fstat(file->descriptor, &own) && !fstat(descriptor, &other) &&
           own.st_dev == other.st_dev;
}

static int synchronise(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return -1;
    int failed = !disk_sync(descriptor), cause = errno;
    if (close(descriptor))
        return -1;
    errno = cause;
    return failed;
}

static void synchronise_folder(const struct atomic_file *file)
{
    char folder[PATH_MAX];
    /* A failure is ignored: the result is complete, and not every file system can sync a folder. */
    (void)synchronise(folder_of(file->target, folder));
}

/* Whether another file can become the result. It is given the group and permissions that our own
 * temporary file has. A file with a second hard link cannot: resuming a checkpoint through that
 * link would change the result. */
static bool can_become_result(const struct atomic_file *file, int descriptor)
{
    struct stat own, other;
    return !fstat(file->descriptor, &own) && !fstat(descriptor, &other) && other.st_nlink == 1 &&
           (own.st_gid == other.st_gid || !fchown(descriptor, (uid_t)-1, own.st_gid)) &&
           (own.st_mode == other.st_mode || !fchmod(descriptor, own.st_mode & 0777));
}

int atomic_adopt(struct atomic_file *file, int descriptor, const char *path, bool *has_moved,
                 struct error *err)
{
    *has_moved = false;
    if (!atomic_is_beside(file, descriptor) || !can_become_result(file, descriptor))
        return 0;
    if (synchronise(path))
        return atomic_write_failure(file->path, err);
    if ((*has_moved = rename(path, file->target) == 0))
        synchronise_folder(file);
    return 0;
}

const char *atomic_temporary_name(const struct atomic_file *file)
{
    return file->temporary == file->nameless ? NULL : file->temporary;
}

int atomic_give_name(struct atomic_file *file, struct error *err)
{
    if (file->temporary == file->nameless && !give_name(file->nameless, file->name))
        return atomic_write_failure(file->path, err);
    file->temporary = file->name;
    return 0;
}

int atomic_commit(struct atomic_file *file, struct error *err)
{
    int rc = synchronise(file->temporary) ? atomic_write_failure(file->path, err)
                                          : atomic_give_name(file, err);
    if (rc)
        return rc;
    if (rename(file->name, file->target))
        rc = fail(err, ERR_RESOURCE,
                  "%s: cannot be replaced: %s; the complete result is in %s, so rename that",
                  file->path, strerror(errno), file->name);
    unfinished = file->temporary = NULL;
    synchronise_folder(file);
    return rc;
}

void atomic_end(struct atomic_file *file)
{
    if (file->temporary) {
        unlink(file->name);
        unfinished = NULL;
    }
    if (file->name && file->descriptor >= 0)
        close(file->descriptor);
    free(file->name);
    free(file->target);
    *file = (struct atomic_file){0};
}

int atomic_check(const char *path, struct error *err)
{
    struct atomic_file file;
    mode_t mode = 0;
    int rc = begin_named(&file, path, &mode, err);
    atomic_end(&file);
    return rc;
}
