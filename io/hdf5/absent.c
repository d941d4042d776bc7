/* What the library needs of HDF5, in a build without it: each says why it cannot work. */
#include "io/format_list.h"
#include "io/hdf5/built.h"
#include "io/hdf5/result_loader.h"
#include "io/nanopore/read_file.h"

static int lacks_hdf5(struct error *err)
{
    return fail(err, ERR_RESOURCE,
                "needs HDF5, which this warpkin was built without; install it (Debian: "
                "libhdf5-dev) and rebuild");
}

static int refuse_archive(const struct probe *probe, struct archive **archive, struct error *err)
{
    (void)probe;
    (void)archive;
    return lacks_hdf5(err);
}

const struct format format_hdf5 = {"HDF5", hdf5_recognise, .open_archive = refuse_archive};
const struct format format_mat73 = {"MATLAB v7.3", matlab_recognise,
                                    .open_archive = refuse_archive};

int fast5_open(const char *path, struct read_file **file, struct error *err)
{
    (void)path;
    (void)file;
    return lacks_hdf5(err);
}

int result_file_load(const char *path, const struct result_loader *loader, struct error *err)
{
    (void)loader;
    const int rc = lacks_hdf5(err);
    error_prefix(err, "%s", path);
    return rc;
}
