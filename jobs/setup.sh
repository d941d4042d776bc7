#!/usr/bin/env bash
# Installs what is missing for a purpose, then runs a command with it.
#
#   jobs/setup.sh build|test|mpich|slurm|lint|fuzz [COMMAND...]
#
# As root on Debian or Ubuntu it installs packages. Otherwise it makes a conda-forge environment
# in .deps/conda, if micromamba, mamba or conda is there. Otherwise it says what to load.
# WARPKIN_CONDA names another folder for that environment; .deps/conda is then a link to it.
# Python packages for the tests go into .deps/venv.
set -euo pipefail

cd "$(dirname "$0")/.."
purpose=${1:-}
case $purpose in
build | test | mpich | slurm | lint | fuzz) shift ;;
*)
    echo "usage: jobs/setup.sh build|test|mpich|slurm|lint|fuzz [COMMAND...]" >&2
    exit 2
    ;;
esac
# make runs this even under -n, for the sake of the make that follows.
if [[ ${MAKEFLAGS:-} =~ ^[A-Za-z]*n ]]; then
    exec "${@:-true}"
fi

conda_link=$PWD/.deps/conda
conda_env=${WARPKIN_CONDA:-$conda_link}
venv=$PWD/.deps/venv
if [[ $conda_env != /* ]]; then
    echo "setup: WARPKIN_CONDA is '$conda_env'; give an absolute path" >&2
    exit 2
elif [[ ! -e $conda_link && $conda_env != "$conda_link" ]]; then
    mkdir -p .deps
    ln -sfn "$conda_env" "$conda_link"
elif [[ -e $conda_link && ! $conda_link -ef $conda_env ]]; then
    echo "setup: .deps/conda is not $conda_env; delete it, or unset WARPKIN_CONDA" >&2
    exit 2
fi
[[ ! -L $conda_link ]] || conda_env=$(readlink -m "$conda_link")

names=() debian=() conda=()

# need NAME 'DEBIAN PACKAGES' 'CONDA PACKAGES' CHECK...
need() {
    local name=$1 from_debian from_conda
    read -ra from_debian <<<"$2"
    read -ra from_conda <<<"$3"
    shift 3
    # One environment holds everything, since its compiler does not see the system's libraries.
    conda+=("${from_conda[@]}")
    if ! "$@" >/dev/null 2>&1; then
        names+=("$name")
        debian+=("${from_debian[@]}")
    fi
}

# compiles COMPILER HEADER [FLAGS...]
compiles() {
    printf '#include <%s>\nint main(void) { return 0; }\n' "$2" |
        "$1" -x c - -o /dev/null "${@:3}"
}

# Any MPI builds the program, but the tests start it with the options of Open MPI's mpirun.
has_mpi() {
    compiles "${MPICC:-mpicc}" mpi.h && command -v mpirun &&
        { [[ $purpose != test ]] || "${MPICC:-mpicc}" --showme:link; }
}

has_mpich() { compiles "${MPICH_MPICC:-mpicc.mpich}" mpi.h && command -v "${MPICH_MPIRUN:-mpirun.mpich}"; }

has_hdf5() {
    [[ -f ${HDF5_ROOT:-/nonexistent}/include/hdf5.h ]] || pkg-config 'hdf5-serial >= 1.10.5' ||
        pkg-config 'hdf5 >= 1.10.5' || { ! pkg-config hdf5 && command -v h5cc; }
}

# Only MiniRocket's ridge regression needs it, and loads it when it runs.
has_lapack() {
    compiles "${CC:-cc}" stddef.h "${WARPKIN_LAPACK:--l:libopenblas.so.0}" ||
        compiles "${CC:-cc}" stddef.h -l:liblapack.so.3
}

survey() {
    names=() debian=() conda=()
    local cc=${CC:-cc}
    if [[ -f $conda_env/.complete ]]; then
        export PATH=$conda_env/bin:$PATH
    fi
    need make make make command -v make
    need "a C compiler with OpenMP" "gcc libc6-dev" c-compiler compiles "$cc" omp.h -fopenmp
    need "a C++ compiler" g++ cxx-compiler command -v "${CXX:-g++}"
    need "Open MPI" "libopenmpi-dev openmpi-bin" openmpi has_mpi
    need HDF5 "libhdf5-dev pkg-config" "hdf5 pkg-config" has_hdf5
    need zlib zlib1g-dev zlib compiles "$cc" zlib.h -lz
    [[ $wants_optional == no ]] || need ccache ccache ccache command -v ccache
    # These serve single formats: a build goes on without them, but the tests cover them.
    if [[ $purpose != build || $wants_optional == yes ]]; then
        need matio libmatio-dev libmatio pkg-config --libs matio
        need libzip libzip-dev libzip pkg-config --libs libzip
    fi
    if [[ $purpose == test || $wants_optional == yes ]]; then
        need LAPACK libopenblas0 libopenblas has_lapack
    fi
    if [[ $purpose == fuzz ]]; then
        need "clang with libFuzzer" "clang libclang-rt-dev" "clang compiler-rt" \
            compiles clang stddef.h -fsanitize=fuzzer-no-link,address
    fi
    # Debian ranks Open MPI above MPICH, so mpicc and mpirun stay Open MPI's.
    if [[ $purpose == mpich || $purpose == slurm ]]; then
        need "MPICH beside Open MPI" "libmpich-dev mpich" "" has_mpich
    fi
    if [[ $purpose == slurm ]]; then
        need "Slurm, with munge, ip and pgrep" "slurmctld slurmd slurm-client munge iproute2 procps" "" \
            has_slurm
    fi
    if [[ $purpose == test || $purpose == lint ]]; then
        need cmocka libcmocka-dev cmocka compiles "$cc" stddef.h -lcmocka
        need "Python 3.10 or later, with venv" "python3 python3-venv" "python=3.12" \
            python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))'
    fi
    if [[ $purpose == lint ]]; then
        need clang-format clang-format clang-format command -v clang-format
        need clang-tidy "clang clang-tidy libomp-dev" "clang clang-tools llvm-openmp" has_tidy
        need shellcheck shellcheck shellcheck command -v shellcheck
    fi
}

has_slurm() { PATH=$PATH:/usr/sbin:/sbin type -P slurmctld slurmd sbatch munged ip pgrep; }

has_tidy() { command -v clang-tidy && compiles clang omp.h -fopenmp; }

install_debian() {
    export DEBIAN_FRONTEND=noninteractive
    apt-get update -qq
    apt-get install -qq -y --no-install-recommends "${debian[@]}" >/dev/null
}

# conda-forge has none of these, and nor has every Debian or Ubuntu: a build goes on without them.
install_debian_extras() {
    local cc=${CC:-cc}
    debian=()
    compiles "$cc" slow5/slow5.h 2>/dev/null || debian+=(libslow5-dev)
    compiles "$cc" stddef.h -lstreamvbyte 2>/dev/null || debian+=(libstreamvbyte-dev)
    compiles "$cc" stddef.h -l:libvbz_hdf_plugin.so.0 2>/dev/null || debian+=(libvbz-hdf-plugin0)
    ((${#debian[@]})) || return 0
    echo "setup: installing ${debian[*]}" >&2
    install_debian || echo "setup: going on without them; their formats will be refused" >&2
}

may_use_apt() { ((EUID == 0)) && command -v apt-get >/dev/null && [[ ! -f $conda_env/.complete ]]; }

install_conda() {
    local action=create
    [[ ! -f $conda_env/.complete ]] || action=install
    if [[ ${CUDA:-} != 0 ]] && ! command -v nvcc >/dev/null; then
        conda+=(cuda-nvcc cuda-cudart-static cuda-version=12.9)
    fi
    "$1" "$action" --yes --quiet --prefix "$conda_env" --override-channels --channel conda-forge \
        "${conda[@]}"
    touch "$conda_env/.complete"
}

explain() {
    cat >&2 <<EOF
setup: not found: $(printf '%s; ' "${names[@]}" | sed 's/; $//').
On a cluster, load them as modules ('module avail' lists yours), for example:
    module load gcc openmpi hdf5 zlib cuda$([[ $purpose == build ]] || echo ' python cmocka matio libzip openblas')
Or put micromamba, mamba or conda on PATH, and this installs them inside the checkout.
Or, as root: apt-get install ${debian[*]}
EOF
    exit 1
}

install_python_packages() {
    local wanted=tests/requirements-$purpose.txt
    if ! cmp -s "$wanted" "$venv/$purpose.txt" || ! "$venv/bin/python" -c '' 2>/dev/null; then
        echo "setup: installing $wanted into .deps/venv" >&2
        python3 -m venv "$venv"
        "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$wanted"
        cp "$wanted" "$venv/$purpose.txt"
    fi
    export PATH=$venv/bin:$PATH
}

wants_optional=no
survey
# A machine that can already build is left alone; one that cannot gets the optional libraries too.
if ((${#names[@]})); then
    wants_optional=yes
    survey
    manager=$(type -P micromamba mamba conda | head -n 1 || true)
    manager=${manager:-${MAMBA_EXE:-${CONDA_EXE:-}}}
    if may_use_apt; then
        echo "setup: installing ${debian[*]}" >&2
        install_debian
        [[ $purpose != build ]] || install_debian_extras
    elif [[ -n $manager ]]; then
        echo "setup: installing a conda-forge environment into $conda_env" >&2
        echo "setup: make will use its compiler and MPI until you delete .deps/conda" >&2
        install_conda "$manager"
    fi
    hash -r
    wants_optional=no
    survey
    ((${#names[@]} == 0)) || explain
fi
if [[ $purpose != build ]] && may_use_apt; then
    install_debian_extras
fi
[[ ! -f tests/requirements-$purpose.txt ]] || install_python_packages
(($# == 0)) || exec "$@"
