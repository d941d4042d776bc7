/* Examines every rank before a job, and gives the verdict. */
#include "cmd/doctor/doctor.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/commands.h"
#include "core/memory.h"
#include "mpi/launcher.h"

/* A piece's roundings come to less than 1e-14, and each rule's own error to less than 1e-15. */
static const double INTEGRAL_TOLERANCE = 1e-13;

/* Copies that cannot reach each other never get here: team_start refuses them. */
static void report_launcher(struct job *job)
{
    const struct launch launch = launcher_inspect();
    job_report(job, "launcher", "%s", launch.name ? launch.name : "none");
    if (!launch.name && launch.allotted > 1 && job_leads(job))
        job_warn("the Slurm job has %d tasks, but only this process is checked; start it with "
                 "'srun -K --mpi=pmix'",
                 launch.allotted);
}

static bool has_failed(const struct chart *chart, const struct chart *model)
{
    (void)model;
    return chart_failed(chart);
}

static bool is_slow(const struct chart *chart, const struct chart *model)
{
    (void)model;
    return chart->is_slow;
}

static bool lacks_gpu(const struct chart *chart, const struct chart *model)
{
    (void)model;
    return !chart_failed(chart) && !*chart->gpu;
}

static int warn_of_laggards(struct job *job, const struct chart *charts, struct error *err)
{
    struct roll slow, without_gpu;
    int rc = roster_roll(job, charts, is_slow, NULL, &slow, err);
    rc = rc ? rc : roster_roll(job, charts, lacks_gpu, NULL, &without_gpu, err);
    if (rc)
        return rc;
    bool any_gpu = false;
    double least = 1;
    for (const struct chart *chart = charts; chart < charts + job->team.size; chart++) {
        any_gpu |= *chart->gpu != '\0';
        least = chart->is_slow ? fmin(least, chart->pace.usual / chart->peers_pace) : least;
    }
    job_report(job, "slow", "%s", slow.count > 0 ? slow.text : "none");
    if (slow.count > 0)
        job_warn("%s ran slowly, down to %.0f%% of the speed of ranks alike, and a job waits for "
                 "its slowest; look there for other processes or a throttled device",
                 slow.text, 100 * least);
    if (any_gpu && without_gpu.count > 0)
        job_warn("%s had no GPU, though others did; ask for GPUs on every node", without_gpu.text);
    return 0;
}

static void report_check(struct job *job, const char *name, const struct chart *charts,
                         enum check_kind kind, bool is_otherwise_right)
{
    struct check all = {0};
    int unfinished = 0;
    for (int rank = 0; rank < job->team.size; rank++) {
        const struct check *own = &charts[rank].checks[kind];
        unfinished += !own->finished;
        all.answers += own->answers;
        all.wrong += own->wrong;
        for (int side = 0; side < SIDES && own->finished; side++)
            all.seconds[side] = fmax(all.seconds[side], own->seconds[side]);
    }
    char missing[64] = "";
    if (unfinished > 0)
        snprintf(missing, sizeof missing, "; unfinished on %d of %d ranks", unfinished,
                 job->team.size);
    job_report(job, name,
               "%s; %" PRIu64 " of %" PRIu64 " answers differ; device %.2g s, CPU %.2g s%s",
               verdict(is_otherwise_right && all.wrong == 0 && unfinished == 0), all.wrong,
               all.answers, all.seconds[SIDE_DEVICE], all.seconds[SIDE_CPU], missing);
}

/* Returns whether every rule is right. */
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

/* On rank 0. `complaint` stays empty if all passed. */
static int report_findings(struct job *job, struct chart *charts,
                           const struct exact_sum areas[RULES], struct result *result,
                           struct error *complaint, struct error *err)
{
    struct roll failed;
    int rc = roster_add(job, charts, result, err);
    rc = rc ? rc : roster_roll(job, charts, has_failed, NULL, &failed, err);
    if (rc)
        return rc;
    const bool rules_are_right = report_rules(job, areas);
    report_check(job, "integral", charts, CHECK_INTEGRAL, rules_are_right);
    report_check(job, "dtw", charts, CHECK_DTW, true);
    rc = warn_of_laggards(job, charts, err);
    job_report(job, "failed", "%s", failed.count > 0 ? failed.text : "none");
    job_report(job, "verdict", "%s", verdict(failed.count == 0 && rules_are_right));
    if (failed.count > 0)
        error_set(complaint, "%s failed%s: %s; mend that, or run the job elsewhere", failed.text,
                  failed.count > 1 ? ", and on the first" : "", charts[failed.first].fault);
    else if (!rules_are_right)
        error_set(complaint, "devices and CPUs agree on a wrong integral; rebuild warpkin without "
                             "flags that change arithmetic, and run 'make test'");
    return rc;
}

/* Collective. Afterwards rank 0 has the charts, and every patient the whole integral. */
static int examine(struct job *job, int rc, struct patient *patient, struct chart **charts,
                   struct error *err)
{
    struct team *team = &job->team;
    rc = device_survey(job, rc, patient->engines[SIDE_DEVICE], &patient->chart.report, err);
    if (rc)
        return rc;
    job_enter(job, PHASE_COMPUTE);
    patient_check_dtw(patient);
    patient_check_integral(
        patient, (struct range){fraction_of(INTEGRAL_PIECES, team->rank, team->size),
                                fraction_of(INTEGRAL_PIECES, team->rank + 1, team->size)});
    job_enter(job, PHASE_REDUCE);
    for (int rule = 0; rule < RULES; rule++)
        rc = team_sum(team, rc, patient->areas[rule].words, EXACT_SUM_WORDS, err);
    return find_slow_ranks(job, rc, patient, charts, err);
}

static int run_doctor(struct job *job, struct error *err)
{
    struct patient patient;
    struct result *result = NULL;
    struct chart *charts = NULL;
    struct error complaint = {""};
    int rc = roster_open(job, &result, err);
    report_launcher(job);
    patient_open(job, &patient);
    rc = examine(job, rc, &patient, &charts, err);
    if (!rc && charts)
        rc = report_findings(job, charts, patient.areas, result, &complaint, err);
    rc = job_finish(job, rc, result, err);
    if (!rc && *complaint.message) {
        job->is_summary_closed = true; /* this is when it is needed most */
        rc = fail(err, ERR_RESOURCE, "%s", complaint.message);
    }
    free(charts);
    result_close(result);
    patient_close(&patient);
    return team_agree(&job->team, rc, err);
}

const struct command command_doctor = {
    .name = "doctor",
    .usage = "[options]",
    .purpose = "Check every rank's device before a job",
    .details = "Lists each rank's host, GPU, driver, threads and cores, checks its device against "
               "the CPU on DTW\n"
               "and on an integral, and names slow ranks. The exit code is 4 if a device fails, or "
               "a GPU is present\n"
               "but unusable. Warnings leave it 0.\n",
    .groups = TAKES_DEVICE | TAKES_THREADS | TAKES_RESULT,
    .uses_ranks = true,
    .run = run_doctor,
};
