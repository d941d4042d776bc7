#include "api/call.h"

#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/arguments.h"
#include "api/context.h"
#include "api/same_arrays.h"
#include "api/shard_access.h"
#include "api/status.h"
#include "api/writers.h"
#include "cmd/same_options.h"
#include "core/clock.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/stop.h"
#include "kernels/shared_gpu.h"
#include "mpi/interrupt.h"
#include "run/source_files.h"

/* A call stops between two units of work, so these are short. */
static const double UNIT_SECONDS = 0.35;

/* The least time between two questions to should_stop, which may be slow to answer. */
static const double POLLING_SECONDS = 0.05;

/* Stands for -o and --centers, by which a command knows that those results are wanted. */
static const char IN_MEMORY[] = "(in memory)";

struct call {
    struct job job;
    const struct request *request;
    warpkin_callbacks callbacks;
    pthread_t thread; /* the caller's */
    warpkin_result *result;
    void *words; /* of the options */
    struct shard_access shards;

    warpkin_data *kept; /* the input that may stay on its device, once this call has its turn */
    struct turn *files; /* if it has that turn */
    int64_t warnings;   /* that the callback has had */
    double polled;      /* by clock_seconds */
    _Atomic bool is_stopping;
    bool has_finished; /* its command has, so it is too late to stop */
};

warpkin_result *call_result(struct job *job)
{
    return ((struct call *)job)->result;
}

void *call_state(struct job *job)
{
    return ((struct call *)job)->request->state;
}

static bool is_on_own_thread(const struct call *self)
{
    return pthread_equal(self->thread, pthread_self());
}

/* A warning from another thread waits in the job's log, until the next one or the end. */
static void deliver_warnings(struct job *job, const char *latest)
{
    struct call *self = (struct call *)job;
    (void)latest;
    if (!self->callbacks.warn || !is_on_own_thread(self))
        return;
    for (const char *line; (line = warning_log_line(&job->warnings, self->warnings));) {
        self->warnings++;
        self->callbacks.warn(self->callbacks.state, line);
    }
}

static void show_progress(void *job, double done)
{
    const struct call *self = job;
    if (self->callbacks.progress && !self->request->is_bare && is_on_own_thread(self))
        self->callbacks.progress(self->callbacks.state, done);
}

/* A rank that is told to stop tells the others, which may be in the middle of a long unit. */
static bool should_stop(void *job)
{
    struct call *self = job;
    struct team *team = &self->job.team;
    if (is_on_own_thread(self) && !self->is_stopping && !self->has_finished &&
        clock_seconds() - self->polled >= POLLING_SECONDS) {
        self->is_stopping =
            interrupt_is_raised(team) ||
            (self->callbacks.should_stop && self->callbacks.should_stop(self->callbacks.state));
        if (self->is_stopping)
            interrupt_raise(team);
        self->polled = clock_seconds();
    }
    return self->is_stopping;
}

/* A rank that waits for a slower one still listens for a request to stop. */
static void poll_while_waiting(void *job)
{
    (void)should_stop(job);
}

/* A hash of all that decides what is kept of a job's first source. */
static uint64_t settings_of(const struct job *job, const struct source *source)
{
    /* The reads decide whether a FASTA subject is taken as RNA. */
    uint64_t hash = arguments_settings(&job->options) + source->dataset.molecule;
    for (int64_t i = 0; i < job->inputs.count; i++)
        hash = mix64(hash) + input_file_version(&job->inputs.each[i]);
    return hash;
}

/* The command names an input by the very pointer that place_inputs gave it, and any other file by
 * the text of an option. */
static int open_source(struct job *job, struct names files, const struct read_options *options,
                       struct source *source, struct error *err)
{
    struct call *self = (struct call *)job;
    warpkin_data *data = NULL;
    struct read_options own = *options;
    for (int i = 0; i < CALL_INPUTS && !data; i++) {
        warpkin_data *input = self->request->inputs[i];
        if (!input || files.items[0] != input->names[0])
            continue;
        data = input;
        files = (struct names){(const char *const *)data->names, data->name_count};
        own.arrays = data->is_files ? NULL : shard_access_arrays(&self->shards, i, data);
    }
    int rc = source_from_files(&job->context, source, files, &own, err);
    rc = rc || !own.arrays ? rc : same_arrays_check(&job->team, data, err);
    if (rc || !data || data != self->kept || options->first_input)
        return rc;
    const uint64_t settings = settings_of(job, source);
    if (settings != data->settings || data->process != getpid())
        data_drop_resident(data);
    data->settings = settings;
    data->process = getpid();
    source->resident = &data->resident;
    return 0;
}

static int open_table(struct job *job, const struct column *columns, int count,
                      struct result **table, struct error *err)
{
    return writers_open_table(call_result(job), columns, count, table, err);
}

static int open_dataset(struct job *job, const char *path, const struct shape *shape,
                        enum precision precision, struct dataset_writer **writer, struct error *err)
{
    (void)path;
    return writers_open_dataset(call_result(job), shape, precision, writer, err);
}

static const struct job_host library = {
    open_source, open_table,    open_dataset, deliver_warnings,
    NULL,        show_progress, should_stop,  .is_library = true};

static int place_inputs(const struct request *request, struct options *options, struct error *err)
{
    struct names *const lists[][2] = {
        [AS_TRAIN_AND_TEST] = {&options->train, &options->test},
        [AS_SUBJECT_AND_QUERY] = {&options->search.subject, &options->search.query},
        [AS_OPERANDS] = {&options->operands, &options->operands},
        [AS_OPERAND_AND_INIT] = {&options->operands, NULL}};
    int rc = 0;
    for (int i = 0; i < CALL_INPUTS && !rc; i++) {
        struct names *list = lists[request->places][i];
        if (!request->inputs[i])
            rc = request->needed[i] ? status_need(NULL, request->needed[i], err) : 0;
        else if (list)
            rc = names_add(list, request->inputs[i]->names[0], err);
        else
            options->cluster.init = request->inputs[i]->names[0];
    }
    options->output = options->cluster.centers = IN_MEMORY;
    return rc;
}

static bool is_files(const warpkin_data *data)
{
    return data && data->is_files;
}

/* An array's series are counted, labelled and gathered before any call, so no option can reorder
 * its axes. */
static int check_axes(const struct request *request, const struct options *options,
                      struct error *err)
{
    const bool first = is_files(request->inputs[0]), second = is_files(request->inputs[1]);
    const char *idle = *options->reading.axes && !first && !second ? "--axes"
                       : *options->search.subject_axes && !first   ? "--subject-axes"
                       : *options->search.query_axes && !second    ? "--query-axes"
                                                                   : NULL;
    return idle ? fail(err, ERR_USAGE,
                       "%s is for files; list an array's shape and strides in the order (series, "
                       "channel, time) instead",
                       idle)
                : 0;
}

static bool reads_files(const struct call *self)
{
    const struct options *options = &self->job.options;
    warpkin_data *const *inputs = self->request->inputs;
    return is_files(inputs[0]) || is_files(inputs[1]) || options->train_labels ||
           options->test_labels || options->test_groups || options->reading.label_file ||
           options->reading.group_file;
}

static int take_turns(struct call *self, struct error *err)
{
    const struct request *request = self->request;
    int rc = 0;
    if (reads_files(self) && !(rc = turn_take(&turn_of_files, "files", should_stop, self, err)))
        self->files = &turn_of_files;
    /* Of two operands, the ranks shard the last. */
    warpkin_data *data = request->inputs[request->places == AS_OPERANDS];
    if (!rc && data && data->is_kept &&
        !(rc = turn_take(&data->turn, "kept data", should_stop, self, err)))
        self->kept = data;
    return rc;
}

/* Collective. Ranks that keep their data call other collectives than ranks that do not. */
static int agree_on_keeping(struct call *self, int rc, struct error *err)
{
    double all_keep = self->kept != NULL;
    rc = team_min(&self->job.team, rc, &all_keep, 1, err);
    if (!rc && self->kept && all_keep == 0)
        return fail(err, ERR_USAGE, "%s is kept on only some ranks; keep it on all or none",
                    self->kept->names[0]);
    return rc;
}

/* GNU OpenMP hangs in a forked process if the forking thread had a pool of workers, even from
 * another library. */
static void limit_threads_after_fork(struct job *job)
{
    struct resources *resources = &job->context.resources;
    if (resources->threads == 1 || !process_is_forked())
        return;
    if (job->options.threads > 1)
        context_warn(&job->context, "a forked process can use only one thread; for more, start a "
                                    "new process instead");
    resources->threads = job->options.reading.threads = 1;
}

/* Collective. */
static int start(struct call *self, int rc, const warpkin_context *context,
                 const char *const *options, struct error *err)
{
    struct job *job = &self->job;
    const struct request *request = self->request;
    struct job_share share = {0};
    rc = job_open(job, rc, err);
    job->team.while_waiting = poll_while_waiting;
    job->team.waiting_state = self;
    job->context.stops_unsaved = true;
    job->context.unit_seconds = UNIT_SECONDS;
    job->is_summary_closed = request->is_bare;
    if (!rc && !request->is_bare &&
        !(self->result = allocate(1, sizeof *self->result, "the result", err)))
        rc = ERR_RESOURCE;
    rc = rc ? rc : arguments_parse(job->command, options, &job->options, &self->words, err);
    rc = rc ? rc : place_inputs(request, &job->options, err);
    rc = rc ? rc : check_axes(request, &job->options, err);
    rc = same_options_check(&job->team, rc, job->command, &job->options, &job->output, err);
    rc = rc ? rc : context_share(context, &job->team, &share, err);
    rc = job_take_resources(job, rc, &share, err);
    limit_threads_after_fork(job);
    rc = agree_on_keeping(self, rc ? rc : take_turns(self, err), err);
    return shard_access_open(&self->shards, &job->team, rc, request->inputs, err);
}

/* Collective. */
static int run_command(struct call *self, struct error *err)
{
    const struct stop_request outer = stop_exchange((struct stop_request){should_stop, self});
    const int rc = self->job.command->run(&self->job, err);
    (void)stop_exchange(outer); /* a callback may have made this call */
    return rc || !self->is_stopping ? rc : stop_fail(err);
}

/* Collective. */
static int conclude(struct call *self, int rc, struct error *err)
{
    struct job *job = &self->job;
    self->has_finished = true;
    rc = team_agree(&job->team, rc, err);
    if (rc || !self->result)
        return rc;
    rc = job_flush_summary(job, err);
    if (!rc && job_leads(job))
        rc = entries_put_text(self->result, "summary", job->summary_text, err);
    rc = entries_share(self->result, &job->team, rc, err);
    return team_agree(&job->team, rc ? rc : entries_finish(self->result, err), err);
}

static int run(struct call *self, int rc, const warpkin_context *context,
               const char *const *options, struct error *err)
{
    struct job *job = &self->job;
    rc = start(self, rc, context, options, err);
    rc = conclude(self, rc ? rc : run_command(self, err), err);
    rc = context_take_back_team(context, &job->team, rc, err);
    struct error later;
    const int closed = shard_access_close(&self->shards, rc ? &later : err);
    rc = rc ? rc : closed;
    /* Its device may have failed, or have been stopped halfway through its work. */
    if (self->kept && (rc == ERR_RESOURCE || rc == ERR_OTHER || rc == ERR_STOPPED))
        data_drop_resident(self->kept);
    turn_end(self->kept ? &self->kept->turn : NULL);
    turn_end(self->files);
    deliver_warnings(job, NULL);
    job_close(job);
    free(self->words);
    return rc;
}

int call_run(const warpkin_context *context, const char *const *options,
             const struct request *request, warpkin_result **result)
{
    struct error err;
    struct call self = {
        {request->command, &library, .started = clock_seconds(), .team = team_serial()},
        request,
        .thread = pthread_self()};
    self.polled = self.job.started;
    if (context)
        self.callbacks = context->callbacks;
    /* The caller's locale may have a decimal comma, and its own CUDA code expects its own GPU. If
     * there is no memory for a locale, uselocale changes nothing. */
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), callers = uselocale(plain);
    void *gpu = cuda_current_context();
    int rc = request->command->uses_ranks ? context_lend_team(context, &self.job.team, &err) : 0;
    rc = rc || request->is_bare ? rc : status_need(result, "result", &err);
    rc = run(&self, rc, context, options, &err);
    cuda_make_current(gpu);
    uselocale(callers);
    if (plain)
        freelocale(plain);
    return entries_hand_over(rc, self.result, result, &err);
}
