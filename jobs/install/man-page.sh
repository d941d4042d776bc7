#!/usr/bin/env bash
# Prints warpkin(1), made from the program's own help.
#
#   jobs/install/man-page.sh PROGRAM MANUAL_FOLDER JOBS_FOLDER
set -euo pipefail

overview=$("$1" --help)
{
    echo "$overview"
    awk '/^  [a-z]/ { print $1 }' <<<"$overview" | while read -r command; do
        "$1" "$command" --help
    done
} | awk -v version="$("$1" --version)" -v manual="$2" -v jobs="$3" -f "$(dirname "$0")/man-page.awk"
