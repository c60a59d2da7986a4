# Bash completion for redotap. It asks the binary for its commands, flags, options and codes.

_redotap() {
    local redotap=${COMP_WORDS[0]} current=${COMP_WORDS[COMP_CWORD]}
    local previous=${COMP_WORDS[COMP_CWORD - 1]} commands command='' word words=''
    commands=$("$redotap" --help 2>/dev/null | awk '/^  [a-z]/ { printf " %s ", $1 }')
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ -z $command && $commands == *" $word "* ]] && command=$word
    done

    if [[ $previous == -c ]]; then
        : # A file name, which is the default.
    elif [[ $previous == -D || $current == -D?* ]]; then
        words=$("$redotap" options | sed -n 's/^\(cdc[^=*]*=\?\).*/\1/p')
        [[ $current == -D* ]] && words=${words//cdc./-Dcdc.}
        compopt -o nospace 2>/dev/null
    elif [[ -z $command ]]; then
        words="$commands --help --version -c -D"
    elif [[ $current == -* ]]; then
        words=$("$redotap" "$command" --help | awk '/^  -/ { print $1 }')
    elif [[ $command == explain ]]; then
        words=$("$redotap" explain | awk '{ print $1 }')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _redotap redotap
