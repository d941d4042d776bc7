#include "cmd/report/degrees.h"

#include "core/memory.h"

enum { MOST_COUNTED = 1 << 24 };

int degrees_start(struct degrees *degrees, const struct report *report, const char *role,
                  struct error *err)
{
    *degrees = (struct degrees){.report = report};
    const int rc = report_set_size(report, role, &degrees->members, err);
    if (rc)
        return rc;
    degrees->stride = ceil_div(degrees->members, MOST_COUNTED);
    degrees->counts = allocate(ceil_div(degrees->members, degrees->stride), sizeof *degrees->counts,
                               "degrees", err);
    return degrees->counts ? 0 : ERR_RESOURCE;
}

int degrees_add(struct degrees *degrees, int64_t member, struct error *err)
{
    if (member < 0 || member >= degrees->members)
        return report_damaged(degrees->report, "table", err);
    if (degrees->stride == 1)
        degrees->counts[member]++;
    else if (member % degrees->stride == 0)
        degrees->counts[member / degrees->stride]++;
    return 0;
}

struct histogram degrees_histogram(const struct degrees *degrees)
{
    struct histogram histogram = {.is_whole = true};
    const int64_t counted = ceil_div(degrees->members, degrees->stride);
    for (int64_t i = 0; i < counted; i++)
        histogram_add(&histogram, 0, (double)degrees->counts[i]);
    if (degrees->stride > 1)
        page_note(degrees->report->page, "This is a sample: one in every %s of all %s, by index.",
                  grouped(degrees->stride).text, grouped(degrees->members).text);
    return histogram;
}
