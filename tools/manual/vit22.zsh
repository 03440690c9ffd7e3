#compdef vit22
# Completion of vit22 for zsh. The build fills in the commands and their flags.

local -a subcommands specs
subcommands=(
    # {{zsh_name}}
)

if ((CURRENT == 2)); then
    if [[ $PREFIX == -* ]]; then
        _arguments '--help[List the commands]' '--version[Name the release]'
    else
        subcommands+=("help:List a command's options")
        _describe command subcommands
    fi
    return
fi

case $words[2] in
help)
    ((CURRENT == 3)) && _describe command subcommands
    return
    ;;
# {{zsh_flags}}
*)
    return 1
    ;;
esac

shift words
((CURRENT--))
_arguments -S $specs
