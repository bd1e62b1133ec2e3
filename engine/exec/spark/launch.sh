#!/bin/sh
# Usage: launch.sh FOLDER SPARK-SUBMIT-OPTION...
# Packs what FOLDER/ship links to, and runs the driver until standard input is closed.
set -eu
folder=$1
shift
command -v spark-submit >/dev/null || { echo "spark-submit is not on PATH" && exit 1; }

# Spark keeps the run bit only in a compressed tar, and refuses an entry for the folder itself.
(cd "$folder/ship" && tar -chf ../cuboidfs.tar.gz -I 'gzip -1' -- *)

exec 3<&0
spark-submit "$@" "$folder/driver.py" "$folder" 3<&- &
driver=$!
{ read -r _ <&3 || kill "$driver" 2>/dev/null; } &
wait "$driver"
