"""Time an algorithm of ELKI 0.7.1, as Debian packages it.

It needs ``apt install elki default-jdk-headless``.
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
# Java compiles as it goes, so it runs that two to seven times, as we run in a warm process.
REPEAT = """
class Repeat {
    public static void main(String[] arguments) {
        long end = System.nanoTime() + 2_000_000_000L;
        for (int run = 0; run < 2 || (run < 7 && System.nanoTime() < end); run++) {
            de.lmu.ifi.dbs.elki.application.KDDCLIApplication.main(arguments);
            System.out.println("Finished");
        }
    }
}
"""
QUIET = "-time -evaluator NoAutomaticEvaluation -resulthandler DiscardResultHandler"
START_UP = 4  # Seconds, generously, for Java to start and read the input.
KD_TREE = "-db.index tree.spatial.kd.SmallMemoryKDTree$Factory"
DELICLU_TREE = (
    "-db.index tree.spatial.rstarvariants.deliclu.DeLiCluTreeFactory -pagefile.pagesize 1024 "
    "-spatial.bulkstrategy SortTileRecursiveBulkSplit"
)


def installed() -> bool:
    """Tell whether Java and ELKI are there."""
    return shutil.which("javac") is not None and all(jar.exists() for jar in JARS)


def seconds(points: np.ndarray, arguments: str, limit: float | None = None) -> float:
    """Run ELKI on the points, and return its own best time for the index and the algorithm.

    That leaves out starting Java and reading the input. ``arguments`` is ELKI's command line,
    such as ``f"{KD_TREE} -algorithm outlier.lof.LOF -lof.k 10"``. A run that takes over ``limit``
    seconds is stopped, and gives that limit.
    """
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "points.csv"
        np.savetxt(table, points, fmt="%.15f", delimiter=",")
        (source := Path(folder) / "Repeat.java").write_text(REPEAT)
        java = ["java", "-cp", os.pathsep.join(map(str, JARS)), str(source), "-dbc.in", str(table)]
        command = [*java, *arguments.split(), *QUIET.split()]
        timeout = None if limit is None else 2 * limit + START_UP
        try:
            output = subprocess.check_output(command, timeout=timeout)
        except subprocess.TimeoutExpired as stopped:
            output = stopped.output or b""
    runs = [
        sum(map(int, re.findall(rb"\.(?:runtime|construction): (\d+) ms", run))) / 1000
        for run in output.split(b"Finished")[:-1]
    ]
    return min(runs if limit is None else [*runs, limit])
