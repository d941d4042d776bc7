/* This is apart from result.c so that the library, whose results stay in memory, links no writer.
 */
#include "io/output/result.h"

int result_open(const char *path, const struct column *columns, int column_count,
                struct result **result, struct error *err)
{
    *result = NULL;
    if (!path)
        return 0;
    const struct result_writer *writer = path_is_hdf5(path)  ? &result_hdf5
                                         : path_is_paf(path) ? &result_paf
                                                             : &result_csv;
    const int rc = result_open_with(writer, path, result, err);
    return rc ? rc : result_set_columns(*result, columns, column_count, err);
}
