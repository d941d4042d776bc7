/* data.h - an input of the library's calls: arrays or files, and what is kept of it. */
#ifndef API_DATA_H
#define API_DATA_H
#include "api/turn.h"
#include "api/warpkin.h"
#include "io/lent_arrays.h"
#include "run/resident.h"

enum { CALL_INPUTS = 2 }; /* the most that a function takes */

/* How the caller has divided a set among several ranks. */
struct sharding {
    int rank, ranks;
    int64_t *starts; /* each rank's first series, and then the count; NULL if it is not sharded */
};

struct warpkin_data {
    char **names; /* the files, or one name for the arrays */
    int name_count;
    bool is_files;
    struct lent_arrays arrays;
    struct sharding sharding;

    _Atomic uint64_t hash; /* of samples that cannot change, once it is known; or 0 */
    _Atomic bool is_kept;
    struct turn turn; /* for the rest */
    struct resident *resident;
    int process;       /* that made the resident */
    uint64_t settings; /* a hash of the options that the resident was made with */
};

/* Drops the resident. One on a GPU that was inherited by fork is only forgotten, since a child
 * process cannot use its parent's CUDA context. */
void data_drop_resident(warpkin_data *data);

/* Makes data that has a name and no arrays yet. Free it even on failure. */
int data_create(const char *name, warpkin_data **data, struct error *err);

/* Ends a function that has made data: gives it to the caller, or on failure frees it. */
int data_hand_over(int rc, warpkin_data *made, warpkin_data **data, const struct error *err);

#endif
