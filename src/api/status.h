/* status.h - how the public functions check their arguments, and fail. */
#ifndef API_STATUS_H
#define API_STATUS_H
#include "api/warpkin.h"
#include "core/error.h"

/* Returns `rc` to the caller of the library, and on failure keeps the message for this thread. */
int status_publish(int rc, const struct error *err);

/* Refuses a NULL argument. It is inline for static analysis. */
static inline int status_need(const void *argument, const char *name, struct error *err)
{
    return argument ? 0 : fail(err, ERR_USAGE, "the argument '%s' is NULL; give one", name);
}

/* Copies a struct that starts with its size. One from a later header is taken if the fields that
 * this library does not know are zero. */
int status_take_sized(void *own, size_t size, const void *given, const char *type,
                      struct error *err);

#endif
