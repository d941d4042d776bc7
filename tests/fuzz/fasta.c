#include "tests/fuzz/drive.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    drive_model = "tests/fuzz/cases/model/header.model";
    drive_dataset(data, size, (const struct format *[]){&format_fasta, NULL});
    return 0;
}
