# Completion of vit22 for fish. The build fills in the commands and their flags.

function __vit22_runs -a name
    set -l words (commandline -opc)
    test "$words[2]" = "$name"
end

function __vit22_wants_command
    set -l words (commandline -opc)
    contains -- "$words[2..-1]" '' help
end

complete -c vit22 -n '__vit22_runs ""' -f -a help -d "List a command's options"
complete -c vit22 -n '__vit22_runs ""' -l help -d 'List the commands'
complete -c vit22 -n '__vit22_runs ""' -l version -d 'Name the release'
complete -c vit22 -n '__vit22_runs help' -f
# {{fish_name}}

# {{fish_flags}}
