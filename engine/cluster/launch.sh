#!/bin/sh
# Usage: launch.sh FOLDER PROGRAM SPARK-SUBMIT-OPTION...
# Packs the program with its libraries, and runs the driver until standard input is closed.
set -eu
folder=$1 program=$2
shift 2
command -v spark-submit >/dev/null || { echo "spark-submit is not on PATH" && exit 1; }

mkdir "$folder/ship"
ln -s "$program" "$folder/ship/cuboidfs"
# The C library must be the machine's own.
ldd "$program" | awk '$3 ~ /^\// && $1 !~ /^lib(c|m|dl|pthread|rt)\.so/ {print $1, $3}' | while read -r name path; do
    ln -s "$path" "$folder/ship/$name"
done
tar -chf "$folder/cuboidfs.tar" -C "$folder/ship" .

exec 3<&0
spark-submit "$@" --archives "$folder/cuboidfs.tar#cuboidfs" "$folder/driver.py" "$folder" 3<&- &
driver=$!
{ read -r _ <&3 || kill "$driver"; } &
wait "$driver"
