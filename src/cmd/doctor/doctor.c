/* The doctor command: checks every rank's device before a job, and gives a verdict. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/commands.h"
#include "cmd/doctor/rank_table.h"
#include "cmd/doctor/slowness.h"
#include "core/memory.h"
#include "mpi/launcher.h"

/* The largest absolute error allowed in the integral. Rounding within the pieces contributes less
 * than 1e-14, and each quadrature rule's own error less than 1e-15. */
static const double INTEGRAL_TOLERANCE = 1e-13;

/* Processes that were launched together but cannot reach each other were refused at start-up. */
static void report_launcher(struct job *job)
{
    const struct launch launch = launcher_inspect();
    job_report(job, "launcher", "%s", launch.name ? launch.name : "none");
    if (!launch.name && launch.allotted > 1 && job_leads(job))
        job_warn(job,
                 "the Slurm job has %d tasks, but only this process is checked; start it with "
                 "the job's launcher, such as 'srun -K --mpi=pmix'",
                 launch.allotted);
}

static bool has_failed(const struct rank_report *report, const struct rank_report *example)
{
    (void)example;
    return rank_failed(report);
}

static bool is_slow(const struct rank_report *report, const struct rank_report *example)
{
    (void)example;
    return report->is_slow;
}

static bool lacks_gpu(const struct rank_report *report, const struct rank_report *example)
{
    (void)example;
    return !rank_failed(report) && !*report->gpu;
}

static int warn_of_slow_ranks(struct job *job, const struct rank_report *reports, struct error *err)
{
    struct rank_list slow, without_gpu;
    int rc = rank_list_select(job, reports, is_slow, NULL, &slow, err);
    rc = rc ? rc : rank_list_select(job, reports, lacks_gpu, NULL, &without_gpu, err);
    if (rc)
        return rc;
    bool any_gpu = false;
    double least = 1;
    for (const struct rank_report *report = reports; report < reports + job->team.size; report++) {
        any_gpu |= *report->gpu != '\0';
        least = report->is_slow ? fmin(least, report->speed.usual / report->peers_speed) : least;
    }
    job_report(job, "slow", "%s", slow.count > 0 ? slow.text : "none");
    if (slow.count > 0)
        job_warn(job,
                 "%s ran slowly, down to %.0f%% of the speed of ranks alike, and a job waits for "
                 "its slowest; look there for other processes or a throttled device",
                 slow.text, 100 * least);
    if (any_gpu && without_gpu.count > 0)
        job_warn(job, "%s had no GPU, though others did; ask for GPUs on every node",
                 without_gpu.text);
    return 0;
}

static void report_check(struct job *job, const char *name, const struct rank_report *reports,
                         enum check_kind kind, bool is_otherwise_right)
{
    struct check_result all = {0};
    int checked = 0, unfinished = 0;
    for (int rank = 0; rank < job->team.size; rank++) {
        const struct check_result *own = &reports[rank].checks[kind];
        if (!check_applies(&reports[rank], kind))
            continue;
        checked++;
        unfinished += !own->finished;
        all.answers += own->answers;
        all.wrong += own->wrong;
        for (int side = 0; side < SIDES && own->finished; side++)
            all.seconds[side] = fmax(all.seconds[side], own->seconds[side]);
    }
    if (checked == 0) {
        job_report(job, name, "none");
        return;
    }
    char missing[64] = "";
    if (unfinished > 0)
        snprintf(missing, sizeof missing, "; unfinished on %d of %d ranks", unfinished, checked);
    job_report(job, name, "%s; %" PRIu64 " of %" PRIu64 " %s; device %.2g s, CPU %.2g s%s",
               verdict(is_otherwise_right && all.wrong == 0 && unfinished == 0), all.wrong,
               all.answers, kind == CHECK_SCREEN ? "bounds are too high" : "answers differ",
               all.seconds[SIDE_DEVICE], all.seconds[SIDE_CPU], missing);
}

/* Returns whether every quadrature rule agrees with the closed form. */
static bool report_rules(struct job *job, const struct exact_sum areas[RULES])
{
    static const char *const names[RULES] = {"midpoint", "trapezoid", "simpson"};
    bool all_right = true;
    job_report(job, "closed_form", "%.17g", integral_closed_form());
    for (int rule = 0; rule < RULES; rule++) {
        const double area = exact_sum_value(&areas[rule]), error = area - integral_closed_form();
        const bool is_right = fabs(error) <= INTEGRAL_TOLERANCE;
        job_report(job, names[rule], "%s; %.17g; error %.1e", verdict(is_right), area, error);
        all_right &= is_right;
    }
    return all_right;
}

/* Runs on rank 0. Sets `failure` to the message for a FAIL verdict, or leaves it empty. */
static int report_findings(struct job *job, struct rank_report *reports,
                           const struct exact_sum areas[RULES], struct error *failure,
                           struct error *err)
{
    struct rank_list failed;
    int rc = rank_table_add(job, reports, err);
    rc = rc ? rc : rank_list_select(job, reports, has_failed, NULL, &failed, err);
    if (rc)
        return rc;
    const bool rules_are_right = report_rules(job, areas);
    report_check(job, "integral", reports, CHECK_INTEGRAL, rules_are_right);
    report_check(job, "dtw", reports, CHECK_DTW, true);
    report_check(job, "screen", reports, CHECK_SCREEN, true);
    rc = warn_of_slow_ranks(job, reports, err);
    job_report(job, "failed", "%s", failed.count > 0 ? failed.text : "none");
    job_report(job, "verdict", "%s", verdict(failed.count == 0 && rules_are_right));
    if (failed.count > 0)
        error_set(failure, "%s failed%s: %s; mend that, or run the job elsewhere", failed.text,
                  failed.count > 1 ? ", and on the first" : "", reports[failed.first].fault);
    else if (!rules_are_right)
        error_set(failure, "devices and CPUs agree on a wrong integral; rebuild warpkin without "
                           "flags that change arithmetic, and run 'make test'");
    return rc;
}

/* Collective. Afterwards rank 0 has the reports, and every rank the whole integral. */
static int run_checks(struct job *job, int rc, struct rank_check *self,
                      struct rank_report **reports, struct error *err)
{
    struct team *team = &job->team;
    rc = device_survey(&job->context, rc, self->engines[SIDE_DEVICE], &self->report.setup, err);
    if (rc)
        return rc;
    context_enter(&job->context, PHASE_COMPUTE);
    rank_check_dtw(self);
    rank_check_screen(self);
    rank_check_integral(self,
                        (struct range){fraction_of(INTEGRAL_PIECES, team->rank, team->size),
                                       fraction_of(INTEGRAL_PIECES, team->rank + 1, team->size)});
    context_enter(&job->context, PHASE_REDUCE);
    for (int rule = 0; rule < RULES; rule++)
        rc = team_sum(team, rc, self->areas[rule].words, EXACT_SUM_WORDS, err);
    return find_slow_ranks(job, rc, self, reports, err);
}

static int run_doctor(struct job *job, struct error *err)
{
    struct rank_check self;
    struct rank_report *reports = NULL;
    struct error failure = {""};
    int rc = rank_table_open(job, err);
    report_launcher(job);
    rank_check_open(job, &self);
    rc = run_checks(job, rc, &self, &reports, err);
    if (!rc && reports)
        rc = report_findings(job, reports, self.areas, &failure, err);
    rc = job_finish(job, rc, err);
    if (!rc && *failure.message) {
        job->is_summary_closed = true; /* so that main prints the summary despite the failure */
        rc = fail(err, ERR_RESOURCE, "%s", failure.message);
    }
    free(reports);
    rank_check_close(&self);
    return team_agree(&job->team, rc, err);
}

const struct command command_doctor = {
    .name = "doctor",
    .usage = "[options]",
    .purpose = "Check every rank's device before a job",
    .details = "Lists each rank's host, GPU, driver, threads and cores, checks its device against "
               "the CPU on DTW\n"
               "and on an integral, checks a GPU's lower bounds from tensor cores, and names slow "
               "ranks. The exit code\n"
               "is 4 if a device fails, or a GPU is present but unusable. Warnings leave it 0.\n",
    .example = "--backend cuda",
    .groups = TAKES_DEVICE | TAKES_THREADS | TAKES_RESULT,
    .uses_ranks = true,
    .run = run_doctor,
};
