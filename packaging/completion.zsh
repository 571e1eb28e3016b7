#compdef wallprof
# The program knows the answers: see cli/completion.h.

local -a lines candidates suffix
lines=("${(@f)$(${${(Q)words[1]}/#\~\//$HOME/} --complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
local kind=${lines[1]%%$'\t'*} stem=${lines[1]#*$'\t'} line

compset -p $#stem
case $kind in
words | prefixes)
    [[ $kind == prefixes ]] && suffix=(-S '')
    # _describe takes WORD:DESCRIPTION, in which a word's own colons and backslashes are escaped.
    for line in "${(@)lines[2,-1]}"; do
        line=${${line//\\/\\\\}//:/\\:}
        candidates+=("${${line%$'\t'}/$'\t'/:}")
    done
    _describe -t values value candidates "${suffix[@]}"
    ;;
files) _files ;;
folders) _files -/ ;;
command)
    compset -N --
    _normal
    ;;
*) return 1 ;;
esac
