# shellcheck shell=bash
# Completion of wallprof for bash-completion. The program knows the answers: see cli/common/completion.h.

# Candidates include the names of other processes, so they are quoted and never expanded, as compgen -W would.
_wallprof_match() {
    local stem=$1 kept=$2 candidate
    while IFS=$'\t' read -r candidate _; do
        printf -v candidate '%s%q' "$stem" "$candidate"
        if [[ $candidate == "$cur"* ]]; then
            COMPREPLY+=("${candidate#"$kept"}")
        fi
    done
}

_wallprof_command() {
    local index=1
    while [[ ${COMP_WORDS[index]:---} != -- ]]; do
        ((index++))
    done
    _command_offset $((index + 1))
}

_wallprof() {
    # shellcheck disable=SC2034 # _init_completion sets all four
    local cur prev words cword kind stem
    _init_completion -n =: || return
    {
        IFS=$'\t' read -r kind stem
        case $kind in
        # Readline replaces only $2, the part of the word after an = or a colon.
        words) _wallprof_match "$stem" "${cur%"$2"}" ;;
        prefixes) _wallprof_match "$stem" "${cur%"$2"}" && compopt -o nospace ;;
        files) cur=${cur#"$stem"} && _filedir ;;
        folders) cur=${cur#"$stem"} && _filedir -d ;;
        command) _wallprof_command ;;
        esac
    } < <("${1/#\~\//$HOME/}" --complete "${words[@]:1:cword-1}" "$cur" 2>/dev/null)
}

complete -F _wallprof wallprof
