"""Runs cuboidfs's tasks on Spark. Requests and replies are files in a folder that all machines share."""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

from pyspark import SparkContext, SparkFiles  # type: ignore[import]

ARCHIVE = "cuboidfs.tar.gz"
POLL_SECONDS = 0.02


def run_task(task: str) -> str:
    """Runs on an executor. An exception makes Spark try again, and in the end reaches the reply."""
    home = SparkFiles.get(ARCHIVE)
    done = subprocess.run([f"{home}/cuboidfs", "task"], input=task, capture_output=True, encoding="utf-8",
                          env={**os.environ, "LD_LIBRARY_PATH": home}, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"<<{done.stderr.strip() or f'the task ended with status {done.returncode}'}>>")
    return done.stdout


def cause_of(error: Exception) -> str:
    text = str(error)
    return text.split("RuntimeError: <<")[1].split(">>")[0] if "RuntimeError: <<" in text else text[:800]


def has_stopped(context: SparkContext) -> bool:
    """Only the JVM knows: the trace of any failed job mentions SparkContext."""
    try:
        return bool(context._jsc.sc().isStopped())
    except Exception:  # the JVM itself has gone
        return True


def answer(context: SparkContext, request: Path) -> None:
    reply: dict[str, object]
    try:
        tasks = [json.dumps(task) for task in json.loads(request.read_text(encoding="utf-8"))]
        results = context.parallelize(tasks, len(tasks)).map(run_task).collect()
        reply = {"results": [json.loads(result) for result in results]}
    except Exception as error:
        reply = {"error": cause_of(error), "lost": has_stopped(context)}
    if request.exists():
        request.with_suffix(".draft").write_text(json.dumps(reply), encoding="utf-8")
        request.with_suffix(".draft").rename(request.with_suffix(".reply"))


def serve(folder: Path) -> None:
    context = SparkContext(appName="cuboidfs")
    context.addArchive((folder / ARCHIVE).as_uri())  # --archives stays the user's
    context.parallelize([0], 1).count()  # ready means that an executor has answered
    (folder / "ready").touch()
    taken: set[Path] = set()
    while (folder / "ready").exists():
        waiting = set(folder.glob("*.request"))
        for request in waiting - taken:
            threading.Thread(target=answer, args=(context, request), daemon=True).start()
        taken = waiting
        time.sleep(POLL_SECONDS)
    context.stop()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
