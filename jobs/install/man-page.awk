# Turns `warpkin --help`, followed by each command's help, into roff.

# Character by character, since awks disagree about backslashes in gsub.
function roff(text,    out, i, c) {
    for (i = 1; i <= length(text); i++) {
        c = substr(text, i, 1)
        out = out (c in escaped ? escaped[c] : c)
    }
    return out ~ /^\./ ? "\\&" out : out
}

function bold(text) { return "\\fB" roff(text) "\\fR" }

function item(tag, text) { print ".TP\n" tag "\n" roff(text) }

function end_verbatim() {
    if (verbatim)
        print ".fi\n.RE"
    verbatim = 0
}

function end_command() {
    end_verbatim()
    if (repeated)
        print ".PP\nAs above: " repeated "."
    repeated = ""
}

BEGIN {
    escaped["\\"] = "\\e"
    escaped["-"] = "\\-"
    escaped["'"] = "\\(aq"
    escaped["^"] = "\\(ha"
    escaped["~"] = "\\(ti"
    OPTION_WIDTH = 31  # where options_print_help starts a description
    print ".TH WARPKIN 1 \"\" \"" version "\" \"User Commands\"\n.nh\n.ad l"
    print ".SH NAME\nwarpkin \\- exact dynamic time warping for clusters"
}

/^usage: / {
    end_command()
    in_overview = NR == 1
    print in_overview ? ".SH SYNOPSIS" : (commands++ ? "" : ".SH COMMANDS\n") ".SS " roff($3)
    print bold("warpkin") " " roff(substr($0, length("usage: warpkin ") + 1))
    if (in_overview)
        print ".SH DESCRIPTION"
    at_heading = in_overview
    next
}

/^$/ {
    end_verbatim()
    new_paragraph = !at_heading
    next
}

in_overview && /^  [a-z]/ {
    match($0, /^  [^ ]+ +/)
    item(bold($1), substr($0, RLENGTH + 1))
    next
}

match($0, /^  -[^ ]+( [^ ]+)? +/) && RLENGTH >= OPTION_WIDTH {
    end_verbatim()
    if (described[$0]++) {
        repeated = repeated (repeated ? ", " : "") bold($1)
        next
    }
    has_value = split(substr($0, 1, RLENGTH), call, " ") > 1
    item(bold($1) (has_value ? " \\fI" roff($2) "\\fR" : ""), substr($0, RLENGTH + 1))
    next
}

/^ / {
    if (!verbatim++)
        print ".PP\n.RS 2\n.nf"
    print roff(substr($0, 3))
    next
}

{
    end_verbatim()
    if (new_paragraph)
        print ".PP"
    new_paragraph = at_heading = 0
    print roff($0)
}

END {
    end_command()
    print ".SH FILES"
    item("\\fI" roff(manual) "\\fR", "The manual: start at README.md. Exit codes are in docs/commands.md.")
    item("\\fI" roff(jobs) "\\fR", "Job scripts for Slurm and mpirun.")
    print ".SH SEE ALSO\n.BR mpirun (1),\n.BR sbatch (1),\n.BR srun (1)"
}
