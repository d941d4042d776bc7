#include "io/cut/cut.h"

#include "core/number.h"
#include "io/cut/steps.h"

bool cut_shortens(const struct cut_options *options)
{
    return options->epochs || options->decimation || options->windows.length;
}

/* Pieces of one recording resemble each other, so folds should keep them together. Series that have
 * no groups therefore get their file as their group. For windows, where a file may hold many
 * unrelated series, each of those is a group, named by its index. */
static int give_groups(struct dataset *dataset, struct names files,
                       const struct read_options *options, struct error *err)
{
    if (dataset->has_groups)
        return 0;
    const bool has_file_each = files.count == dataset->shape.count;
    dataset->has_groups = true;
    dataset->groups_are_files = options->cut.epochs || has_file_each;
    dataset->groups_are_series = !dataset->groups_are_files;
    int rc = 0;
    for (int64_t i = 0; i < dataset->shape.count && options->wants_labels && !rc; i++) {
        const int64_t file = dataset->sources ? dataset->sources[i].file : has_file_each ? i : 0;
        char index[NUMBER_TEXT_SIZE];
        (void)number_write_integer(i, index);
        rc = labels_append_name(
            &dataset->groups, text_of(dataset->groups_are_files ? files.items[file] : index), err);
    }
    return rc;
}

int cut_apply(struct dataset *dataset, struct names files, const struct read_options *options,
              struct error *err)
{
    const struct cut_options *cut = &options->cut;
    /* A search's subject stays whole: it is what the epochs or windows are looked for in. */
    const bool has_epochs = cut->epochs && options->role != ROLE_SUBJECT,
               has_windows = cut->windows.length && options->role != ROLE_SUBJECT;
    const char *first = has_epochs        ? "--epochs"
                        : cut->decimation ? "--decimate"
                        : has_windows     ? "--windows"
                        : cut->reference  ? "--reference"
                                          : NULL;
    if (first && dataset_is_derived(dataset))
        return fail(err, ERR_INPUT,
                    "holds bases or nanopore events, and %s is for sampled signals; drop it",
                    first);
    int rc = has_epochs || has_windows ? give_groups(dataset, files, options, err) : 0;
    if (!rc && has_epochs)
        rc = cut_epochs(dataset, files, options, err);
    if (!rc && cut->decimation > 1)
        rc = cut_decimate(dataset, cut->decimation, err);
    if (!rc && has_windows)
        rc = cut_windows(dataset, cut->windows, err);
    return !rc && cut->reference == REFERENCE_AVERAGE ? cut_reference(dataset, err) : rc;
}
