#!/usr/bin/env bash
# Writes the last commit as FOLDER/warpkin-VERSION.tar.gz, and prints its checksum.
#
#   jobs/install/dist.sh FOLDER
set -euo pipefail

# An unpacked archive may lie inside some other repository.
if [[ ! -e .git ]]; then
    echo "dist: error: this is not a git checkout; make the archive in one" >&2
    exit 2
fi
[[ -z $(git status --porcelain) ]] || echo "dist: warning: uncommitted changes are left out" >&2

name=warpkin-$(git show HEAD:src/core/version.h | sed -n 's/^#define WARPKIN_VERSION "\(.*\)"/\1/p')
archive=$1/$name.tar.gz
mkdir -p "$1"
trap 'rm -f "$archive.partial"' EXIT
# Times are the commit's. The rest of what could differ between people is fixed here.
git -c tar.umask=022 -c core.autocrlf=false -c core.attributesFile=/dev/null \
    archive --format=tar --prefix="$name/" HEAD | env -u GZIP gzip -9 --no-name >"$archive.partial"
mv "$archive.partial" "$archive"
sha256sum "$archive"
