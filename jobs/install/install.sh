#!/usr/bin/env bash
# The work of `make install` and `make uninstall`, which set PREFIX, DESTDIR, MODULES and CONDA_ENV.
#
#   jobs/install/install.sh install PROGRAM | uninstall
set -euo pipefail
umask 022

fail() {
    echo "install: error: $*" >&2
    exit 2
}
warn() { echo "install: warning: $*" >&2; }

# These are written into shell scripts, Tcl, roff and PATH.
for path in "${PREFIX?}" "${CONDA_ENV:-/}"; do
    [[ $path == /* && $path != *[]\\\"\'\`\$\&\|:{}[]* ]] ||
        fail "cannot use '$path'; give an absolute path without quotes, brackets or any of \\\$&|:"
done
prefix=${PREFIX%/}
root=$DESTDIR$prefix
jobs=share/warpkin/jobs
manual=share/doc/warpkin
manifest=share/warpkin/installed-files

# The name of a script in the checkout becomes the name of its installed copy.
stage_job_scripts() {
    local script
    for script in jobs/*.sbatch jobs/*.sh; do
        [[ $script != jobs/setup.sh ]] || continue
        sed -E -e "s|build/warpkin|$prefix/bin/warpkin|g" \
            -e "s|([ \"=-])jobs/([a-z-]+\.s[a-z]+)|\1$prefix/$jobs/\2|g" "$script" >"$jobs_stage/${script#jobs/}"
        [[ ! -x $script ]] || chmod 755 "$jobs_stage/${script#jobs/}"
    done
    # As in the checkout, this is where the scripts look for the mpirun that fits the program.
    if [[ -n $CONDA_ENV ]]; then
        mkdir "$jobs_stage/../.deps"
        ln -s "$CONDA_ENV" "$jobs_stage/../.deps/conda"
    fi
}

# stage_library BUILD
stage_library() {
    if [[ ! -f $1/warpkin.pc ]]; then
        warn "the library is not built, so it is left out; run make, and install again"
        return
    fi
    mkdir -p "$staged"/{include,lib/pkgconfig}
    cp src/api/warpkin.h src/api/warpkin_mpi.h "$staged/include"
    cp -P "$1"/libwarpkin.{a,so,so.0} "$staged/lib"
    cp "$1/warpkin.pc" "$staged/lib/pkgconfig"
}

# stage PROGRAM: all is made ready first, so that a failure leaves an earlier installation whole.
stage() {
    local version jobs_stage=$staged/$jobs
    version=$("$1" --version) || fail "$1 does not start; load the modules that it was built with"
    mkdir -p "$staged"/{bin,"$jobs","$manual",share/{man/man1,bash-completion/completions,modulefiles/warpkin}}
    install -m 755 "$1" "$staged/bin/warpkin"
    cp -R README.md docs "$staged/$manual"
    cp jobs/install/completion.bash "$staged/share/bash-completion/completions/warpkin"
    jobs/install/man-page.sh "$1" "$prefix/$manual" "$prefix/$jobs" >"$staged/share/man/man1/warpkin.1"
    sed -e "s|@PREFIX@|$prefix|; s|@MODULES@|$MODULES|; s|@CONDA_ENV@|$CONDA_ENV|" \
        jobs/install/modulefile >"$staged/share/modulefiles/warpkin/${version#warpkin }"
    stage_job_scripts
    stage_library "${1%/*}"
    touch "$staged/$manifest"
    find "$staged" ! -type d -printf '%P\n' | LC_ALL=C sort >"$staged/$manifest"
}

copy_staged() {
    local file mode
    # The list goes first, so that uninstall can clear up after a copy that fails.
    install -D -m 644 "$staged/$manifest" "$root/$manifest"
    while read -r file; do
        mkdir -p "$root/${file%/*}"
        if [[ -L $staged/$file ]]; then
            cp -P "$staged/$file" "$root/$file"
        else
            mode=644
            [[ ! -x $staged/$file ]] || mode=755
            install -m "$mode" "$staged/$file" "$root/$file"
        fi
    done <"$staged/$manifest"
}

# Goes by the installation's own list, since this checkout may be of another version.
remove_installed() {
    local files folder
    mapfile -t files <"$root/$manifest"
    rm -f -- "${files[@]/#/"$root/"}"
    for folder in "$root"/share/{,doc/,modulefiles/}warpkin; do
        [[ ! -d $folder ]] || find "$folder" -type d -empty -delete
    done
}

if [[ $1 == uninstall ]]; then
    [[ -f $root/$manifest ]] ||
        fail "warpkin is not installed in $root; give the PREFIX and DESTDIR that it was installed with"
    remove_installed
    echo "Removed warpkin from $root"
    exit
fi

staged=$(mktemp -d)
trap 'rm -rf "$staged"' EXIT
stage "$2"
mkdir -p "$root/bin" 2>/dev/null || true
[[ -w $root/bin ]] || fail "cannot write to $root/bin; choose another place, as with PREFIX=~/.local"
[[ ! -f $root/$manifest ]] || remove_installed
copy_staged
echo "Installed warpkin in $root; the job scripts are in $jobs, and the manual in $manual"

changed=$(find src io kernels mpi -type f -newer "$2" -print -quit)
[[ -z $changed ]] || warn "$changed is newer than the program; run make, and install again"
if [[ $CONDA_ENV == "$(pwd -P)"/* ]]; then
    warn "the program needs the libraries in $CONDA_ENV; keep that folder where it is," \
        "or see WARPKIN_CONDA in docs/building.md"
fi
