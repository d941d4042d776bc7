#include "kernels/cpu/stopping.h"

#include "core/stop.h"
#include "kernels/cpu/cpu.h"

bool cpu_is_stopping(struct cpu *self)
{
    if (self && stop_is_wanted())
        self->is_stopping = true;
    return self && self->is_stopping;
}

int cpu_fail_if_stopped(struct cpu *self, int rc, struct error *err)
{
    return atomic_exchange(&self->is_stopping, false) && !rc ? stop_fail(err) : rc;
}
