#include "cmd/mtss_arguments.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "core/number.h"

static const char letters[] = "tifkomdv";
enum { TASK, INPUT, FILES, FOLDS, SIZES, MODE, DEVICE, VERBOSITY, FLAGS };

static int misuse(const char *expected, struct error *err)
{
    return fail(err, ERR_USAGE, "expected %s; see 'warpkin mtss --help'", expected);
}

/* Sorts the words by the flag that they follow. */
static int split_flags(char *const *arguments, struct names words[FLAGS], struct error *err)
{
    for (struct names *current = NULL; *arguments; arguments++) {
        const char *word = *arguments, *letter = word[0] == '-' && word[1] && !word[2]
                                                     ? strchr(letters, word[1])
                                                     : NULL;
        if (letter)
            *(current = &words[letter - letters]) =
                (struct names){(const char *const *)arguments + 1, 0};
        else if (current && word[0] != '-')
            current->count++;
        else
            return fail(err, ERR_USAGE, "mtss has no option '%s'; see 'warpkin mtss --help'", word);
    }
    return 0;
}

/* Whether there are from `fewest` to `most` words after the first `skipped`, all whole numbers. */
static bool read_numbers(struct names words, int skipped, int fewest, int most,
                         struct counts *numbers)
{
    *numbers = (struct counts){.count = words.count - skipped};
    bool valid =
        numbers->count >= fewest && numbers->count <= most && (words.items || !numbers->count);
    for (int i = 0; i < numbers->count && valid; i++)
        valid = number_parse_count(text_of(words.items[skipped + i]), &numbers->values[i]);
    return valid;
}

static int64_t size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) ? 0 : status.st_size; /* opening it reports a failure */
}

static int translate_files(struct names files, int64_t mode, int64_t channels,
                           struct options *options, struct error *err)
{
    if (files.count != (mode == 1 ? channels : 2))
        return misuse(
            "-f with a file for each channel in read mode 1, and two files in modes 0 and 2", err);
    bool has_test = mode == 2 && !options->split.folds;
    if (!has_test && !options->split.folds)
        return misuse("-k FOLDS in read modes 0 and 1", err);
    options->reading =
        (struct read_options){.labels = mode == 0 ? "none" : "first",
                              .channels = channels,
                              .header = ANSWER_NO,
                              .combine = mode == 1 ? COMBINE_CHANNELS : COMBINE_SERIES,
                              .label_conflict = CONFLICT_TAKE_LAST};
    int data = mode == 0 && size_of(files.items[1]) > size_of(files.items[0]), rc = 0;
    for (int i = 0; i < files.count && !rc; i++) {
        if (mode == 0 && i != data)
            options->train_labels = files.items[i];
        else
            rc = names_add(has_test && i == 1 ? &options->test : &options->train, files.items[i],
                           err);
    }
    return rc;
}

static int translate_search(struct names files, int64_t mode, const struct mtss_request *request,
                            struct options *options, struct error *err)
{
    if (files.count != 2 || mode > 1 || request->sizes.count != 2 || options->split.folds ||
        options->metric.rotate)
        return misuse("for a search -f TARGET QUERY, -o LENGTH QUERY_LENGTH, read mode 0 or 1, "
                      "-m 0 or 1, and no -k",
                      err);
    options->search.method = METHOD_WINDOW;
    options->reading = (struct read_options){.labels = "none", .header = ANSWER_NO};
    if (request->channels > 1) /* one channel may be a row or a column in either mode */
        memcpy(options->reading.axes, mode == 0 ? "tc" : "ct", sizeof "tc");
    int rc = names_add(&options->search.subject, files.items[0], err);
    return rc ? rc : names_add(&options->search.query, files.items[1], err);
}

static int translate_metric(struct names words, struct metric *metric, struct error *err)
{
    if (words.count != 2 || strlen(words.items[0]) != 1 || !strchr("012", *words.items[0]))
        return misuse("-m 0|1|2 DTW|ED", err);
    /* MTSS takes any other word, even dtw, for ED. */
    bool warps = strcmp(words.items[1], "DTW") == 0, independent = *words.items[0] == '1';
    if (!warps && !text_is(text_of(words.items[1]), "ED"))
        return misuse("DTW in capitals, or ED, after -m (MTSS would silently use ED here)", err);
    metric->kind =
        warps ? (independent ? METRIC_DTW_I : METRIC_DTW) : (independent ? METRIC_ED_I : METRIC_ED);
    metric->squared = warps;
    metric->sum_roots = metric->kind == METRIC_ED_I;
    metric->rotate = *words.items[0] == '2';
    return 0;
}

static int translate_settings(const struct names words[FLAGS], struct options *options,
                              struct mtss_request *request, struct error *err)
{
    struct counts folds, device, every;
    if (!read_numbers(words[FOLDS], 0, words[FOLDS].items != NULL, 2, &folds) ||
        (folds.count && folds.values[0] < 2))
        return misuse("-k FOLDS [SHUFFLE], with at least two folds", err);
    options->split =
        (struct split){folds.values[0], folds.values[1] != 0, .seed = (uint64_t)time(NULL)};
    if (!read_numbers(words[SIZES], 0, 2 + (!folds.count && !request->searches), 3,
                      &request->sizes))
        return misuse(request->searches ? "-o LENGTH QUERY_LENGTH"
                                        : "-o SERIES LENGTH with -k, or else -o TRAIN TEST LENGTH",
                      err);
    if (!read_numbers(words[DEVICE], 0, words[DEVICE].items != NULL, 1, &device) ||
        device.values[0] > INT_MAX / 2 ||
        !read_numbers(words[VERBOSITY], 0, words[VERBOSITY].items != NULL, 1, &every))
        return misuse("one whole number after each of -d and -v", err);
    options->first_device = (int)device.values[0];
    request->every = every.count ? every.values[0] : 1;
    return translate_metric(words[MODE], &options->metric, err);
}

int mtss_translate(char *const *arguments, struct options *options, struct mtss_request *request,
                   struct error *err)
{
    struct names words[FLAGS] = {0};
    int rc = split_flags(arguments, words, err);
    if (rc)
        return rc;
    struct text task = text_of(words[TASK].count == 1 ? words[TASK].items[0] : "");
    request->searches = text_is(task, "SUBSEQ_SEARCH");
    if (!request->searches && !text_is(task, "CLASSIFICATION"))
        return misuse("-t CLASSIFICATION or -t SUBSEQ_SEARCH", err);
    struct text device = text_of(words[INPUT].count ? words[INPUT].items[0] : "");
    bool on_gpu = text_is(device, "GPU");
    struct counts input;
    if ((!on_gpu && !text_is(device, "CPU")) ||
        !read_numbers(words[INPUT], 1, 2 + on_gpu, 2 + on_gpu, &input) || input.values[0] < 1 ||
        input.values[input.count - 1] > 2)
        return misuse("-i CPU CHANNELS READ_MODE or -i GPU CHANNELS THREADS READ_MODE, with a mode "
                      "from 0 to 2",
                      err);
    options->backend = on_gpu ? BACKEND_CUDA : BACKEND_CPU;
    options->summary_to_stderr = true;
    request->channels = input.values[0];
    const struct translated_option shared[] = {
        {"-t", words[TASK]},
        {"the number of channels in -i", {words[INPUT].items + 1, 1}},
        {"the read mode in -i", {words[INPUT].items + input.count, 1}},
        {"-k", words[FOLDS]},
        {"-o", words[SIZES]},
        {"-m", words[MODE]}};
    memcpy(options->translated, shared, sizeof shared);
    rc = translate_settings(words, options, request, err);
    if (!rc && request->searches)
        return translate_search(words[FILES], input.values[input.count - 1], request, options, err);
    if (!rc && request->sizes.count == 3 && input.values[input.count - 1] != 2)
        rc = misuse("-k FOLDS and -o SERIES LENGTH in read modes 0 and 1", err);
    return rc ? rc
              : translate_files(words[FILES], input.values[input.count - 1], request->channels,
                                options, err);
}
