#include "algo/search/time_slices.h"

double time_slice_seconds(const struct search *search)
{
    const struct context *context = search->context;
    return context_may_stop(context) || context_ranks(context) > 1 ? context->unit_seconds
                                                                   : INFINITY;
}

int time_slices_run(struct search *search, enum batch_stage stage, double most_work,
                    struct pass pass, void *state, struct error *err)
{
    pass.mode = PASS_INDEPENDENT;
    pass.is_uninterrupted = isinf(time_slice_seconds(search)) ||
                            most_work <= SLICE_LEEWAY * time_slice_work(search->batch_work);
    pass.work_per_second = &search->work_per_second[stage];
    pass.times_reading = true;
    return pass_run(search->context, &pass, state, err);
}
