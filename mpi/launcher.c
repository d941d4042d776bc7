#include "mpi/launcher.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/memory.h"
#include "core/number.h"

static bool read_variable(const char *name, int *value)
{
    const char *text = getenv(name);
    int64_t number = 0;
    if (!text || !number_parse_count(text_of(text), &number) || number > INT_MAX)
        return false;
    *value = (int)number;
    return true;
}

struct launch launcher_inspect(void)
{
    /* mpirun comes first: inside a Slurm job, Slurm's variables count mpirun's daemons. */
    static const char *const variables[][3] = {
        {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "mpirun"},
        {"PMI_SIZE", "PMI_RANK", "PMI"},
        {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "srun"}};
    struct launch launch = {.copies = 1};
    launch.speaks_mpi = getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK");
    for (int i = 0; i < COUNT_OF(variables); i++) {
        if (read_variable(variables[i][0], &launch.copies)) {
            (void)read_variable(variables[i][1], &launch.index);
            launch.name = variables[i][2];
            break;
        }
    }
    (void)read_variable("SLURM_NTASKS", &launch.allotted);
    return launch;
}

bool launcher_bound_by_default(void)
{
    static const char *const requests[] = {"OMPI_MCA_hwloc_base_binding_policy",
                                           "OMPI_MCA_rmaps_base_mapping_policy",
                                           "OMPI_MCA_hwloc_base_cpu_set",
                                           "OMPI_MCA_hwloc_base_cpu_list",
                                           "OMPI_MCA_rmaps_base_cpus_per_rank",
                                           "OMPI_MCA_rmaps_rank_file_path",
                                           "OMPI_MCA_orte_rankfile",
                                           "OMPI_MCA_hwloc_base_bind_to_core",
                                           "OMPI_MCA_hwloc_base_bind_to_socket",
                                           "OMP_PROC_BIND",
                                           "OMP_PLACES"};
    for (int i = 0; i < COUNT_OF(requests); i++)
        if (getenv(requests[i]))
            return false;
    return getenv("OMPI_MCA_orte_bound_at_launch") != NULL; /* only Open MPI 4 tells us */
}

bool launcher_shows_terminal(void)
{
    if (isatty(STDERR_FILENO))
        return true;
    char link[64], target[64] = "";
    snprintf(link, sizeof link, "/proc/%ld/fd/2", (long)getppid());
    return getenv("OMPI_COMM_WORLD_SIZE") && readlink(link, target, sizeof target - 1) > 0 &&
           strncmp(target, "/dev/pts/", strlen("/dev/pts/")) == 0;
}
