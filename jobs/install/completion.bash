# shellcheck shell=bash
# Completion for warpkin. It reads the program's help each time, so it fits any version.
# Where it offers nothing, bash offers files.

# _warpkin_values HELP OPTION: prints the words that the option takes. Fails if it takes no value.
_warpkin_values() {
    local row=$'\n'"  $2 ([^ ]+) +([^"$'\n'"]*)" word='[a-z][a-z0-9-]*'
    [[ $1 =~ $row ]] || return 1
    local value=${BASH_REMATCH[1]} description
    description=$(sed -E 's/ \([^)]*\)//g; s/,? or /, /' <<<"${BASH_REMATCH[2]}")
    if [[ $value =~ ^[A-Z]+$ && $description =~ ^($word,\ )+$word$ ]]; then
        echo "${description//,/}"
    else
        tr '|' '\n' <<<"$value" | grep -Ex "$word" || true
    fi
}

_warpkin() {
    local program=${1/#\~\//$HOME/} current=$2 previous=$3 command=${COMP_WORDS[1]} help words=
    local IFS=$' \t\n'
    COMPREPLY=()
    # bash splits --metric=dtw into three words.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    if ((COMP_CWORD == 1)) || [[ $command == help && $COMP_CWORD == 2 ]]; then
        words=$("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')
        [[ $current != -* ]] || words='--help --version'
    elif ! help=$("$program" help "$command" 2>/dev/null); then
        return 0
    elif [[ $previous =~ ^-[a-z-]+$ ]] && words=$(_warpkin_values "$help" "$previous"); then
        :
    elif [[ $current == -* ]]; then
        words="--help $(awk '/^  -/ { print $1 }' <<<"$help")"
    elif ((COMP_CWORD == 2)) && [[ $help =~ ^usage:\ warpkin\ [^\ ]+\ ([a-z]+\|[a-z|]+) ]]; then
        words=${BASH_REMATCH[1]//|/ }
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _warpkin warpkin
