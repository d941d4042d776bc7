#include "tests/conformance/traits.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "tests/conformance/check.h"

/* Problems that DTW's own row lets every stage prune. Every third is Euclidean. */
static struct problem prunable_problem(int number, enum pruning pruning)
{
    const int64_t radii[] = {5, NO_BAND, 0}, length = between(40, 60);
    return (struct problem){{200, length, length},
                            {3, length, length},
                            1,
                            .radius = radii[number % COUNT_OF(radii)],
                            .k = 1,
                            .pruning = pruning,
                            .noise = 1,
                            .texture = NEAR_COPIES};
}

/* Checks the lists under a row of the table, and counts the pairs that each stage settled. */
static int settle_under(const struct metric_traits *traits, enum pruning pruning,
                        uint64_t settled[STAGES])
{
    memset(tested->settled, 0, sizeof tested->settled);
    int rc = 0;
    for (int i = 0; i < 3 && !rc; i++) {
        struct problem problem = prunable_problem(i, pruning);
        problem.traits = traits;
        problems_seen = 0; /* so that no stride skips it */
        rc = check(problem);
    }
    memcpy(settled, tested->settled, sizeof tested->settled);
    return rc;
}

int a_metric_without_traits_is_not_pruned(void)
{
    const struct metric_traits plain = plain_traits();
    int rc = 0;
    for (enum pruning pruning = PRUNING_AUTO; pruning <= PRUNING_SCREEN && !rc; pruning++) {
        uint64_t settled[STAGES];
        rc = settle_under(&plain, pruning, settled);
        if (!rc && settled[STAGE_BOUNDS] + settled[STAGE_SCREEN] + settled[STAGE_ABANDONED] > 0)
            rc = fail(&err, ERR_OTHER, "pairs were pruned");
    }
    return rc;
}

/* `claim` is a member of `traits`. The stage must settle pairs with it, and none without it. */
static int check_claim(const struct metric_traits *traits, bool *claim, enum pruning pruning,
                       enum stage stage)
{
    uint64_t with[STAGES], without[STAGES];
    int rc = settle_under(traits, pruning, with);
    *claim = false;
    rc = rc ? rc : settle_under(traits, pruning, without);
    *claim = true;
    if (!rc && (with[stage] == 0 || without[stage] > 0))
        rc = fail(&err, ERR_OTHER,
                  "stage %d settled %" PRIu64 " pairs with its trait and %" PRIu64 " without",
                  stage, with[stage], without[stage]);
    return rc;
}

int each_pruning_stage_needs_its_trait(void)
{
    struct metric_traits dtw = *metric_traits(&(struct metric){.kind = METRIC_DTW});
    int rc = check_claim(&dtw, &dtw.has_box_bound, PRUNING_BOUNDS, STAGE_BOUNDS);
    rc = rc ? rc : check_claim(&dtw, &dtw.can_abandon, PRUNING_BOUNDS, STAGE_ABANDONED);
    struct metric_traits elastic = plain_traits();
    elastic.ignores_front_padding = false;
    elastic.never_falls = true;
    rc = rc ? rc : check_claim(&elastic, &elastic.never_falls, PRUNING_BOUNDS, STAGE_ABANDONED);
    return rc || !tests_cuda()
               ? rc
               : check_claim(&dtw, &dtw.has_screen_bound, PRUNING_SCREEN, STAGE_SCREEN);
}

int radii_are_computed_in_full_without_their_trait(void)
{
    enum { SERIES = 9, QUERIES = 2, LENGTH = 12 };
    const struct metric_traits plain = plain_traits();
    memset(tested->settled, 0, sizeof tested->settled);
    problems_seen = 0; /* so that no stride skips it */
    const int rc = check((struct problem){{SERIES, LENGTH, LENGTH},
                                          {QUERIES, LENGTH, LENGTH},
                                          1,
                                          .k = 2,
                                          .mode = EVERY_RADIUS,
                                          .traits = &plain});
    if (!rc && tested->settled[STAGE_EXACT] != (uint64_t)SERIES * QUERIES * LENGTH)
        return fail(&err, ERR_OTHER, "only %" PRIu64 " pairs were computed",
                    tested->settled[STAGE_EXACT]);
    return rc;
}

/* `reason` is part of the message. */
static int expect_refusal(int rc, const char *reason)
{
    const bool is_refused =
        rc == ERR_USAGE && strstr(err.message, "--metric plain") && strstr(err.message, reason);
    return is_refused ? 0 : fail(&err, ERR_OTHER, "status %d is no refusal with '%s'", rc, reason);
}

static int load_under(struct engine *engine, const struct metric_traits *traits)
{
    static const struct series_set empty = {.shape.channels = 1};
    return engine->backend->load(engine, &empty, &(struct metric){.test_traits = traits}, &err);
}

static int open_scanner_under(struct engine *engine, const struct metric_traits *traits,
                              bool windows)
{
    struct recording subject = {0};
    struct scanner *scanner = NULL;
    const struct matching matching = {.metric.test_traits = traits, .windows = windows};
    int rc = recording_create(&subject, PRECISION_F32, 1, (struct range){0, 8}, &err);
    rc = rc ? rc : engine->backend->open_scanner(engine, &subject, &matching, &scanner, &err);
    scanner_close(scanner);
    free(subject.values);
    return rc;
}

int unsuitable_metrics_are_refused_by_name(void)
{
    const struct metric_traits plain = plain_traits(), empty = {.name = plain.name};
    struct metric_traits negative = plain, derived = plain;
    negative.is_never_negative = false;
    derived.takes_derivative = true;
    int rc = expect_refusal(load_under(tested, &empty), "no back end");
    rc = rc ? rc : expect_refusal(load_under(reference, &empty), "no back end");
    rc = rc ? rc : expect_refusal(load_under(tested, &negative), "negative");
    rc = rc ? rc : expect_refusal(load_under(tested, &derived), "derivatives");
    rc = rc ? rc : load_under(reference, &negative);
    rc = rc ? rc : load_under(reference, &derived);
    rc = rc ? rc : expect_refusal(open_scanner_under(tested, &negative, true), "negative");
    rc = rc ? rc : expect_refusal(open_scanner_under(tested, &plain, false), "free ends");
    return rc ? rc : expect_refusal(open_scanner_under(reference, &plain, false), "free ends");
}
