#include "tests/emulator/faults.h"

#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/clock.h"
#include "core/number.h"

struct grant {
    const void *block;
    size_t bytes;
    struct grant *next;
};

static struct grant *grants;
static size_t granted;
static const char *latest_kernel = "";
static double kernel_began;
static float tensor_error; /* of the latest kernel; found once, since every step asks */

static size_t setting(const char *name, size_t otherwise)
{
    const char *text = getenv(name);
    int64_t value = 0;
    if (text && !number_parse_count(text_of(text), &value)) {
        fprintf(stderr, "emulator: %s must be a whole number\n", name);
        abort();
    }
    return text ? (size_t)value : otherwise;
}

size_t memory_total(void)
{
    return setting("WARPKIN_EMULATED_MEMORY", (size_t)80 << 30);
}

size_t memory_left(void)
{
    return memory_total() - granted;
}

bool memory_take(const void *block, size_t bytes)
{
    struct grant *grant = malloc(sizeof *grant);
    if (!grant)
        return false;
    *grant = (struct grant){block, bytes, grants};
    grants = grant;
    granted += bytes;
    return true;
}

void memory_return(const void *block)
{
    struct grant **link = &grants;
    while (*link && (*link)->block != block)
        link = &(*link)->next;
    struct grant *grant = *link;
    if (!grant)
        return;
    granted -= grant->bytes;
    *link = grant->next;
    free(grant);
}

/* Whether the variable is unset, or names the type that the latest kernel took. */
static bool is_latest_job(const char *variable)
{
    const char *job = getenv(variable);
    return !job || strstr(latest_kernel, job);
}

void kernel_begins(const char *signature)
{
    const size_t bits = setting("WARPKIN_EMULATED_TENSOR_BITS", 0);
    latest_kernel = signature;
    tensor_error = bits && is_latest_job("WARPKIN_EMULATED_TENSOR_JOB") ? ldexpf(1, -(int)bits) : 0;
    kernel_began = clock_seconds();
}

/* In proportion, so that the card stays as many times slower on a busy machine. */
void kernel_ends(void)
{
    const double slowdown = (double)setting("WARPKIN_EMULATED_SLOWDOWN", 1);
    const double end = kernel_began + slowdown * (clock_seconds() - kernel_began);
    while (slowdown > 1 && clock_seconds() < end)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

void spoil_copy(void *copy, size_t bytes)
{
    const size_t bit = setting("WARPKIN_EMULATED_FLIP", SIZE_MAX);
    if (bit / CHAR_BIT < bytes && is_latest_job("WARPKIN_EMULATED_FLIP_AFTER"))
        ((unsigned char *)copy)[bit / CHAR_BIT] ^= (unsigned char)(1U << bit % CHAR_BIT);
}

bool card_is_busy(void)
{
    return setting("WARPKIN_EMULATED_BUSY", 0) != 0;
}

bool card_is_mig_instance(void)
{
    return setting("WARPKIN_EMULATED_MIG", 0) != 0;
}

bool card_has_wgmma(void)
{
    return setting("WARPKIN_EMULATED_WGMMA", 1) != 0;
}

float tensor_core_error(void)
{
    return tensor_error;
}
