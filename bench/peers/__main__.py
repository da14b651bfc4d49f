"""Usage: python -m peers ENGINE JOBS. Prints each job's times and outputs as JSON."""

import json
import sys
from importlib import import_module
from pathlib import Path
from time import perf_counter

from peers.job import Job


def main() -> None:
    engine = import_module(f"peers.on_{sys.argv[1]}")
    results = []
    for fields in json.loads(Path(sys.argv[2]).read_text()):
        job = Job(**fields)
        work = getattr(engine, job.kind)(job)
        work(job.inputs[: min(job.batch, 2)])
        start = perf_counter()
        outputs = work(job.inputs)
        results.append({"seconds": perf_counter() - start, "outputs": outputs})
    print(json.dumps(results))


main()
