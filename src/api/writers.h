/* writers.h - a command's table or data set, written into a warpkin_result in place of a file. */
#ifndef API_WRITERS_H
#define API_WRITERS_H
#include "api/result.h"
#include "io/output/dataset_writer.h"

/* As result_open and dataset_writer_open. */
int writers_open_table(warpkin_result *into, const struct column *columns, int count,
                       struct result **table, struct error *err);
int writers_open_dataset(warpkin_result *into, const struct shape *shape, enum precision precision,
                         struct dataset_writer **writer, struct error *err);

#endif
