# Completion for weldloop's programs. It asks them for --help, so it is never out of date.
# shellcheck shell=bash
_weldloop() {
    local current=${COMP_WORDS[COMP_CWORD]} command=("${COMP_WORDS[0]}") word help choices
    local commands='/^Usage: .* COMMAND/,/COMMAND --help describes/s/^  \([^ ]*\) .*/\1/p'
    help=$("${command[@]}" --help 2>/dev/null)
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if ! sed -n "$commands" <<<"$help" | grep -qxF -- "$word"; then
            commands=
            break
        fi
        command+=("$word")
        help=$("${command[@]}" --help 2>/dev/null)
    done
    if [[ $current == -* ]]; then
        choices=$(sed -n 's/^  \(-., \)\?\(--[a-z0-9-]*\).*/\2/p' <<<"$help")
    else
        choices=$(sed -n "$commands" <<<"$help")
    fi
    # shellcheck disable=SC2207 # zsh, which reads this file too, has no mapfile
    COMPREPLY=($(compgen -W "$choices" -- "$current"))
}
complete -o default -F _weldloop weldloop weldloop-edge weldloop-server weldloop-trainer
