#include "io/open.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/memory.h"
#include "io/arrays/binary.h"
#include "io/compose/channels.h"
#include "io/compose/files.h"
#include "io/compose/match.h"
#include "io/compose/reshape.h"
#include "io/cut/cut.h"
#include "io/format_list.h"
#include "io/label_file.h"
#include "io/label_spellings.h"
#include "io/lent_arrays.h"
#include "io/long_form/long_form.h"
#include "io/nanopore/events.h"
#include "io/nanopore/molecule.h"
#include "io/probe.h"

#define ADDRESS_OF_FORMAT(name) &format_##name,
const struct format *const input_formats[] = {INPUT_FORMATS(ADDRESS_OF_FORMAT)};

static int name_after(struct names files, struct dataset *dataset, struct error *err)
{
    struct error name;
    error_set(&name, files.count > 1 ? "%s (and %d more)" : "%s", files.items[0], files.count - 1);
    dataset->name = copy_text(name.message, strlen(name.message), err);
    return dataset->name ? 0 : ERR_RESOURCE;
}

static int attach(struct dataset *dataset, const char *file, bool is_groups,
                  const struct read_options *options, struct error *err)
{
    *(is_groups ? &dataset->has_groups : &dataset->has_labels) = true;
    dataset->labels_are_names &= is_groups;
    if (!is_groups)
        class_names_free(&dataset->class_names); /* they named the file's own labels */
    dataset_explain(dataset, "%s in %s", is_groups ? "groups" : "labels", file);
    const int rc = label_file_list(file, options, dataset, err);
    if (rc || !options->wants_labels)
        return rc;
    return label_file_attach(input_formats, file, is_groups, options, dataset, err);
}

static int check_size(const struct dataset *dataset, const struct read_options *options,
                      bool will_be_cut, struct error *err)
{
    const bool may_be_long =
        will_be_cut || options->role == ROLE_SUBJECT || options->reads_in_parts;
    return (may_be_long ? shape_check_long : shape_check)(&dataset->shape, err);
}

/* The steps that follow once every stored series has its label and group. */
static int match_and_cut(struct dataset *dataset, struct names files,
                         const struct read_options *options, struct error *err)
{
    const struct dataset *first = options->first_input;
    int rc = first ? match_channels(dataset, first, err) : 0;
    rc = rc || !first ? rc : molecule_match(dataset, first, err);
    rc = rc ? rc : cut_apply(dataset, files, options, err);
    rc = rc ? rc : check_size(dataset, options, false, err);
    if (rc) {
        error_prefix(err, "%s", dataset->name);
    } else if (first) {
        match_rate(dataset, first);
        match_unit(dataset, first);
    }
    return rc;
}

static int open_stored(struct dataset *dataset, struct names files,
                       const struct read_options *options, struct error *err)
{
    if (options->arrays)
        return lent_arrays_open(options->arrays, options, dataset, err);
    return files.count > 1 ? compose_files(input_formats, files, options, dataset, err)
                           : format_open(input_formats, files.items[0], options, dataset, err);
}

int dataset_open(struct dataset *dataset, struct names files, const struct read_options *options,
                 struct error *err)
{
    *dataset = (struct dataset){.interpolates = options->missing == MISSING_INTERPOLATE};
    int rc = name_after(files, dataset, err);
    rc = rc ? rc : binary_check_type(options->element_type, err);
    rc = rc ? rc : long_form_check_options(options, err);
    if (rc)
        return rc;
    rc = open_stored(dataset, files, options, err);
    if (labels_option_is_none(options) && !dataset->labels_are_names) {
        dataset->heeded |= HEEDS_LABELS;
        dataset->has_labels = false;
        labels_free(&dataset->labels);
        class_names_free(&dataset->class_names);
    }
    if (!rc && dataset->shape.count == 0 && dataset->warning[0])
        rc = fail(err, ERR_INPUT, "holds no series (%s); check how it was made", dataset->warning);
    if (!rc && options->channels)
        rc = compose_rows(dataset, options, err);
    rc = rc ? rc : compose_signals(dataset, options, err);
    if (!rc && (options->padding != PADDING_NAN || !dataset_is_derived(dataset)))
        dataset->heeded |= HEEDS_PADDING;
    if (dataset->holds_raw_reads && options->events.wanted != ANSWER_YES)
        dataset->heeded |= HEEDS_EVENTS;
    if (!rc && options->padding == PADDING_NAN)
        rc = compose_without_padding(dataset, err);
    rc = rc ? rc : check_size(dataset, options, cut_shortens(&options->cut), err);
    if (!rc && events_are_wanted(dataset, options))
        rc = events_replace_samples(dataset, options, err);
    if (rc) {
        error_prefix(err, "%s", dataset->name);
        return rc;
    }
    if (dataset->interpolates) {
        dataset->fits_f32 = false;
        dataset_explain(dataset, "any missing values interpolated");
    }
    if (options->label_file)
        rc = attach(dataset, options->label_file, false, options, err);
    if (!rc && options->group_file)
        rc = attach(dataset, options->group_file, true, options, err);
    /* A caller's labels were not typed into a file, and each call would check them again. */
    rc = rc || options->arrays ? rc : labels_warn_of_spellings(dataset, err);
    return rc ? rc : match_and_cut(dataset, files, options, err);
}

bool dataset_is_at(const char *name, const char *path)
{
    struct probe probe;
    struct error ignored; /* opening the input reports it */
    struct stat input, output;
    bool same = !probe_split_name(name, &probe, &ignored) && !stat(probe.path, &input) &&
                !stat(path, &output) && input.st_dev == output.st_dev &&
                input.st_ino == output.st_ino;
    free(probe.path);
    return same;
}
