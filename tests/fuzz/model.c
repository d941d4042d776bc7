#include <math.h>
#include <stdlib.h>

#include "io/nanopore/model.h"
#include "tests/fuzz/drive.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    struct model model;
    if (!model_read(drive_file(data, size), size % 2, &model, &err))
        for (uint64_t code = 0; code >> 2 * model.k == 0; code++)
            if (model.kmers[code].code != code || !isfinite(model.kmers[code].values[0]))
                abort();
    free(model.kmers);
    return 0;
}
