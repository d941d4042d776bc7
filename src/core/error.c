#include "core/error.h"

#include <stdio.h>

void error_set_list(struct error *err, const char *format, va_list arguments)
{
    if (vsnprintf(err->message, sizeof err->message, format, arguments) < 0)
        *err = (struct error){"an error occurred, and its message could not be formatted"};
    for (char *c = err->message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = '?';
}

void error_set(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_set_list(err, format, arguments);
    va_end(arguments);
}

void error_prefix(struct error *err, const char *format, ...)
{
    struct error place, cause = *err;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&place, format, arguments);
    va_end(arguments);
    error_set(err, "%s: %s", place.message, cause.message);
}
