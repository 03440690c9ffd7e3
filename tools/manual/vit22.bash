# Completion of vit22 for bash. The build fills in the commands and their flags.
# shellcheck shell=bash

_vit22_offer() {
    local word
    for word in "${@:2}"; do
        [[ $word != "$1"* ]] || COMPREPLY+=("$word")
    done
}

_vit22() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} takes_paths=false flag words
    local flags=() commands=(
        # {{bash_name}}
    )
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        [[ $current != -* ]] || _vit22_offer "$current" --help --version
        _vit22_offer "$current" "${commands[@]}" help
        return
    fi

    # After a flag's = come its choices, / for a path, // for a folder, or nothing for any other value.
    case ${COMP_WORDS[1]} in
    help)
        ((COMP_CWORD > 2)) || _vit22_offer "$current" "${commands[@]}"
        return
        ;;
    # {{bash_flags}}
    esac
    [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]] || flags=()

    # bash takes --flag=value for three words.
    if [[ $current == = ]]; then
        current=""
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    for flag in "${flags[@]}"; do
        case $flag in
        "$previous=/") compopt -o default ;;
        "$previous=//") compopt -o dirnames ;;
        "$previous="*) read -ra words <<<"${flag#*=}" && _vit22_offer "$current" "${words[@]}" ;;
        *) continue ;;
        esac
        return
    done

    if [[ $current == -* && ${#flags[@]} != 0 ]] || ! $takes_paths; then
        _vit22_offer "$current" "${flags[@]%%=*}"
    else
        compopt -o default
    fi
}

complete -F _vit22 vit22
