"""A short command's CPU time, against that of importing the libraries that it must have."""

import resource
import statistics
import subprocess
import sys

from benchmarks.rig import Site, report

_ROUNDS = 5
_PHONE = "+79160000001"
_LIBRARIES = [sys.executable, "-c", "import flask_sqlalchemy, psycopg, pydantic_settings"]


def measure(site: Site) -> None:
    installation = site.installation()
    installation.env.pop("PYTHONDONTWRITEBYTECODE", None)  # as after `pip install`
    user = [installation.program, "user"]

    def seconds(argv: list[object]) -> float:
        before = _children_seconds()
        subprocess.run(argv, env=installation.env, check=True, capture_output=True)
        return _children_seconds() - before

    seconds([*user, "create", "--phone", _PHONE])
    rounds = [(seconds([*user, "find", _PHONE]), seconds(_LIBRARIES)) for _ in range(_ROUNDS)]
    command, floor = map(statistics.median, zip(*rounds, strict=True))
    figure = f"{command:.2f} s of CPU, {command / floor:.2f} times its libraries' import"
    report("`portal user find`", figure, "2 times", met=command <= 2 * floor)


def _children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
