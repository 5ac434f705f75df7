#!/usr/bin/env bash
# Writes a program's man page from its --help, and that of every command below it.
# Usage: manual.sh OUTPUT [EMULATOR...] PROGRAM
set -euo pipefail

output=$1
program=("${@:2}")
name=$(basename "${program[-1]}")

# Options become tagged paragraphs, and the rest plain ones.
to_roff() {
    awk '
        { gsub(/\\/, "\\e"); gsub(/…/, "...") }
        /^Usage: .* COMMAND/ { listing = 1; next }
        /COMMAND --help describes/ { listing = 0; next }
        listing && /^  / || /^With no command|Options:$|-h, --help/ { next }
        /^Usage:$/ { getline; sub(/^ +/, ""); gsub(/…/, "..."); print ".PP\n\\fB" $0 "\\fR"; next }
        /^  -/ {
            sub(/^ +/, ""); split($0, parts, /   */); text = substr($0, length(parts[1]) + 1)
            sub(/^ +/, "", text); gsub(/-/, "\\-", parts[1])
            print ".TP\n\\fB" parts[1] "\\fR\n\\&" text; next
        }
        /^$/ { if (prose) print ".PP"; prose = 0; next }
        { if (!prose) print ".PP"; prose = 1; print "\\&" $0 }' | uniq | sed '${/^\.PP$/d}'
}

describe() {
    local help child
    help=$("${program[@]}" "$@" --help)
    (($# == 0)) || echo ".SS $name $*"
    to_roff <<<"$help"
    while read -r child _; do
        describe "$@" "$child"
    done < <(sed -n '/^Usage: .* COMMAND/,/COMMAND --help describes/{/^  /p}' <<<"$help")
}

{
    cat <<END
.TH ${name^^} 1 "" "$("${program[@]}" --version)"
.SH NAME
$name \\- $("${program[@]}" --help | sed -n 3p)
.SH DESCRIPTION
END
    describe
    cat <<'END'
.SH FILES
.TP
/etc/weldloop/*.conf
The services' options, with comments.
.TP
/usr/share/doc/weldloop-edge/
The manual.
.SH EXIT STATUS
0 on success, 1 after a failure, and 2 after a wrong command line.
END
} | gzip -9n >"$output"
