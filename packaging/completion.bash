# shellcheck shell=bash
_cuboidfs() {
    local word=${COMP_WORDS[COMP_CWORD]} words
    local listening="postgres= http= users= tls_cert= tls_key= insecure max_connections= idle_seconds="
    local common="state= memory= threads= log= store= node= lease_seconds= cache="
    case $COMP_CWORD:${COMP_WORDS[1]}:${COMP_WORDS[COMP_CWORD - 1]}:$word in
    1:*) words="init tune import-kylin mount serve user build query check --help --version" ;;
    2:user:*) words="add remove list" ;;
    *:query:--format:*) words="csv tsv json jsonl md xlsx parquet excel.csv plan.json" ;;
    *:mount:-o:*) words="$common exact_size allow_other follower elect redis= $listening" ;;
    *:serve:-o:*) words="$common follower elect redis= $listening" ;;
    *:-o:*) words="$common" ;;
    *:mount:*:-*) words="-f -o" ;;
    *:user:*:-*) words="--group --admin -o" ;;
    *:tune:*:-*) words="--dry-run -o" ;;
    *:build:*:-*) words="--spark -o" ;;
    *:query:*:-*) words="--format --param --watch -o" ;;
    *) return ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
}
complete -o default -F _cuboidfs cuboidfs
