"""Time an algorithm of ELKI 0.7.1, as Debian packages it (``apt install elki``).

Set ``ELKI_JARS`` to the folder that holds ``elki.jar`` and ``trove-3.jar``, if it is not Debian's.
"""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

FOLDER = Path(os.environ.get("ELKI_JARS", "/usr/share/java"))
JARS = [FOLDER / "elki.jar", FOLDER / "trove-3.jar"]
# Debian's own launcher crashes on Java 17, so we start the main class.
MAIN_CLASS = "de.lmu.ifi.dbs.elki.application.KDDCLIApplication"
QUIET = "-time -evaluator NoAutomaticEvaluation -resulthandler DiscardResultHandler"
START_UP = 2  # Seconds, generously, for Java to start and read the input.
KD_TREE = "-db.index tree.spatial.kd.SmallMemoryKDTree$Factory"
DELICLU_TREE = (
    "-db.index tree.spatial.rstarvariants.deliclu.DeLiCluTreeFactory -pagefile.pagesize 1024 "
    "-spatial.bulkstrategy SortTileRecursiveBulkSplit"
)


def installed() -> bool:
    """Tell whether Java and ELKI are there."""
    return shutil.which("java") is not None and all(jar.exists() for jar in JARS)


def seconds(points: np.ndarray, arguments: str, limit: float | None = None) -> float:
    """Run ELKI on the points, and return its own time for the index and the algorithm.

    That leaves out starting Java and reading the input. ``arguments`` is ELKI's command line,
    such as ``f"{KD_TREE} -algorithm outlier.lof.LOF -lof.k 10"``. A run that takes over ``limit``
    seconds is stopped, and gives that limit.
    """
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "points.csv"
        np.savetxt(table, points, fmt="%.15f", delimiter=",")
        java = ["java", "-cp", os.pathsep.join(map(str, JARS)), MAIN_CLASS, "-dbc.in", str(table)]
        command = [*java, *arguments.split(), *QUIET.split()]
        timeout = None if limit is None else limit + START_UP
        try:
            run = subprocess.run(command, capture_output=True, text=True, timeout=timeout)
        except subprocess.TimeoutExpired as stopped:
            return stopped.timeout - START_UP
    times = re.findall(r"\.(runtime|construction): (\d+) ms", run.stdout)
    if not any(stage == "runtime" for stage, _ in times):
        raise RuntimeError(f"ELKI failed on {arguments!r}:\n{run.stdout}{run.stderr}")
    return sum(int(milliseconds) for _, milliseconds in times) / 1000
