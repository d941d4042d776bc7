#include "core/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "core/range.h"

static void *exhausted(int64_t count, size_t size, const char *what, struct error *err)
{
    error_set(err, "out of memory for %s (%.1f MB); ask for more memory or use more ranks", what,
              (double)count * (double)size / 1e6);
    return NULL;
}

/* Touching fresh memory a small page at a time can take longer than the work on it. */
static void *on_huge_pages(void *items, size_t bytes)
{
    const size_t page = 2 << 20, skipped = -(uintptr_t)items % page;
    if (bytes >= 2 * page) /* only advice, so a refusal changes nothing */
        (void)madvise((char *)items + skipped, (bytes - skipped) / page * page, MADV_HUGEPAGE);
    return items;
}

void *allocate(int64_t count, size_t size, const char *what, struct error *err)
{
    void *items = count < 0 ? NULL : calloc((size_t)max64(count, 1), size);
    return items ? on_huge_pages(items, (size_t)count * size) : exhausted(count, size, what, err);
}

void *grow(void *items, int64_t *capacity, int64_t needed, size_t size, const char *what,
           struct error *err)
{
    if (items && needed <= *capacity)
        return items;
    int64_t count = max64(max64(needed, 16), *capacity + *capacity / 2);
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes))
        return exhausted(count, size, what, err);
    void *larger = realloc(items, bytes);
    if (!larger)
        return exhausted(count, size, what, err);
    *capacity = count;
    return larger;
}

char *copy_text(const char *text, size_t length, struct error *err)
{
    char *copy = allocate((int64_t)length + 1, 1, "text", err);
    if (copy)
        memcpy(copy, text, length);
    return copy;
}

char *print_to_memory(void (*print)(const void *context, FILE *), const void *context,
                      const char *what, struct error *err)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (stream) {
        print(context, stream);
        const bool failed = ferror(stream);
        if (fclose(stream) == 0 && !failed)
            return text;
    }
    free(text);
    error_set(err, "out of memory for %s; ask for more memory", what);
    return NULL;
}

const char *size_text(double bytes, char text[SIZE_TEXT_SIZE])
{
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB", "PB"};
    int unit = 0;
    for (; bytes >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1000;
    snprintf(text, SIZE_TEXT_SIZE, "%.3g %s", bytes, units[unit]);
    return text;
}

/* getrusage is only the fallback, since it also counts what the process held before its exec. */
double memory_peak_bytes(void)
{
    static const char name[] = "VmHWM:";
    struct rusage usage = {0};
    (void)getrusage(RUSAGE_SELF, &usage); /* fails only for wrong arguments */
    double kibibytes = (double)usage.ru_maxrss;
    FILE *status = fopen("/proc/self/status", "re");
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, name, strlen(name)) == 0)
            kibibytes = strtod(line + strlen(name), NULL);
    if (status)
        fclose(status);
    return kibibytes * 1024;
}
