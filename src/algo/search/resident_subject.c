#include "algo/search/resident_subject.h"

#include <stdlib.h>

#include "core/memory.h"

static void release(struct resident *base)
{
    struct resident_subject *self = (struct resident_subject *)base;
    loaded_close(&self->whole);
    loaded_close(&self->halved);
    free(self->scalings);
}

/* A longer query needs a wider halo, and other queries may choose other seeds. */
static bool suits(const struct resident_subject *self, const struct search *search)
{
    struct allotment allotment = search->allotment;
    allotment.share = self->share;
    const struct range needed = allotment_held(&allotment, search->queries.shape.max_length);
    return range_size(range_overlap(needed, self->whole.recording.held)) == range_size(needed) &&
           (self->halved.scanner || !search_has_coarse_seeds(search));
}

int resident_subject_resume(struct search *search, double work, struct error *err)
{
    struct resident **slot = search->subject->resident;
    const bool is_usable =
        *slot && (*slot)->release == release && suits((struct resident_subject *)*slot, search);
    const int rc = resident_resume(search->context, search->subject, is_usable, work,
                                   &search->opening, &search->engine, err);
    if (rc)
        return rc;
    struct resident_subject *self = search->resident =
        *slot ? (struct resident_subject *)*slot : allocate(1, sizeof *self, "a subject", err);
    if (!*slot)
        return self ? 0 : ERR_RESOURCE;
    self->whole.scanner->measured = 0;
    search->loaded_source = search->subject;
    search->whole = self->whole;
    search->halved = self->halved;
    search->scalings = self->scalings;
    search->survey = self->survey;
    return 0;
}

void resident_subject_publish(struct search *search, double work)
{
    struct resident_subject *self = search->resident;
    if (!self || search_is_resident(search) || search->page_samples)
        return;
    self->base.release = release;
    self->share = search->allotment.share;
    self->scalings = search->scalings;
    self->survey = search->survey;
    resident_publish(&self->base, search->subject, &search->opening, work);
}
