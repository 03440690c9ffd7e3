#!/usr/bin/env bash
# Usage: test_manual.sh man|bash|zsh|fish
# The man page, as mandoc shows it, and each shell's completion have the commands and flags that --help has.
set -euo pipefail

reader=$1 manual=$VIT22_BUILD/manual
command -v "${reader/man/mandoc}" >/dev/null || { echo "skipped: there is no ${reader/man/mandoc}" && exit 77; }

home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
export HOME=$home XDG_CONFIG_HOME=$home XDG_DATA_HOME=$home XDG_CACHE_HOME=$home
mkdir -p "$home/work/photos"
cd "$home/work"
touch pets.safetensors

one_a_line() {
    tr -s ' ' '\n' | sed '/^$/d' | sort
}

# same WHAT WANTED FOUND, for two lists of words.
same() {
    diff <(one_a_line <<<"$2") <(one_a_line <<<"$3") || { echo "wrong: $1" && exit 1; }
}

listed_flags() {
    sed -nE 's/^ {2,7}(-[a-z], )?(--[a-z0-9-]+).*/\2/p'
}

# ---- What each shell offers at the end of a line ----

offers_bash() (
    # shellcheck source=/dev/null
    source "$manual/vit22.bash"
    read -ra COMP_WORDS <<<"${1//=/ = }"
    [[ $1 != *" " ]] || COMP_WORDS+=("")
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    # shellcheck disable=SC2317 # the completion calls it, to leave paths to readline
    compopt() { if [[ $2 == dirnames ]]; then compgen -d "${COMP_WORDS[-1]}"; else compgen -f "${COMP_WORDS[-1]}"; fi; }
    set +eu
    _vit22
    echo "${COMPREPLY[@]}"
)

offers_fish() {
    # shellcheck disable=SC2016 # this is fish
    fish --no-config -c 'source $argv[1]; complete -C $argv[2]' "$manual/vit22.fish" "$1" | cut -f 1
}

# zsh completes only in its line editor, which needs a terminal. There it is made to insert every match.
offers_zsh() {
    cp "$manual/vit22.zsh" "$home/_vit22"
    cat >"$home/.zshrc" <<'ZSH'
fpath=(~ $fpath)
autoload -U compinit && compinit -C
insert_all() { compstate[insert]=all }
zle-line-init() {
    BUFFER=$LINE CURSOR=$#LINE comppostfuncs=(insert_all)
    zle complete-word
    [[ $BUFFER == $LINE ]] || print -r -- ${BUFFER#${LINE% *}} >~/offers
    BUFFER=exit
    zle accept-line
}
zle -N zle-line-init
ZSH
    : >"$home/offers"
    LINE=$1 TERM=xterm ZDOTDIR=$home zsh -fc 'zmodload zsh/zpty; zpty z zsh -di; while zpty -r z line; do :; done'
    cat "$home/offers"
}

# expect LINE WORDS. Shells differ in whether they keep "--flag=" before a value, and in what follows a word.
expect() {
    same "$1" "$2" "$("offers_$reader" "$1" | one_a_line | sed -E 's/^--[a-z-]+=(.)/\1/; s,[=/]$,,')"
}

commands=$("$VIT22_BUILD/vit22" --help | sed -nE '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p')
same "the commands in --help" train "$(grep -x train <<<"$commands")"
same "the flags in --help" --lr "$("$VIT22_BUILD/vit22" train --help | listed_flags | grep -x -e --lr)"

if [[ $reader == man ]]; then
    mandoc -T lint -W warning "$manual/vit22.1"
    page=$(mandoc -T ascii -O width=300 "$manual/vit22.1" | sed $'s/.\b//g')
    for name in $commands; do
        section=$(sed -n "/^VIT22 $(tr '[:lower:]' '[:upper:]' <<<"$name")\$/,/^[A-Z]/p" <<<"$page")
        same "flags of $name" "$("$VIT22_BUILD/vit22" "$name" --help | listed_flags)" "$(listed_flags <<<"$section")"
    done
    exit
fi

expect "vit22 " "$commands help"
expect "vit22 --" "--help --version"
expect "vit22 help " "$commands"
for name in $commands; do
    expect "vit22 $name --" "$("$VIT22_BUILD/vit22" "$name" --help | listed_flags)"
done
expect "vit22 train --optimizer " "adamw sgd muon"
expect "vit22 train --schedule=co" "cosine constant"
expect "vit22 info --arch " "micro tiny small base large gigantic enormous 22b"
expect "vit22 eval --split " "train validation test"
expect "vit22 train --lr " ""
expect "vit22 train --mesh p" ""
expect "vit22 info -m p" "pets.safetensors photos"
expect "vit22 predict --heat-map p" "photos"
expect "vit22 predict --json photos p" "pets.safetensors photos"
expect "vit22 info p" ""
