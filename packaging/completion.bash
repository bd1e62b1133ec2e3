# shellcheck shell=bash
_cuboidfs() {
    local word=${COMP_WORDS[COMP_CWORD]} words
    case $COMP_CWORD:${COMP_WORDS[1]}:${COMP_WORDS[COMP_CWORD - 1]}:$word in
    1:*) words="init tune mount build query check --help --version" ;;
    *:query:--format:*) words="csv tsv json jsonl md xlsx parquet excel.csv plan.json" ;;
    *:mount:-o:*) words="state= memory= threads= log= exact_size allow_other follower redis=" ;;
    *:-o:*) words="state= memory= threads= log=" ;;
    *:mount:*:-*) words="-f -o" ;;
    *:tune:*:-*) words="--dry-run -o" ;;
    *:build:*:-*) words="--spark -o" ;;
    *:query:*:-*) words="--format --param -o" ;;
    *) return ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
}
complete -o default -F _cuboidfs cuboidfs
