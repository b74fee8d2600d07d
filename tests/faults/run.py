"""One run from start to end."""

from random import Random

from tests.faults.faults import inject_faults
from tests.faults.history import read_history
from tests.faults.load import running_load
from tests.faults.rig import running_rig

_SEATS_A_FAULT = 450  # far more than the clients get through


def fault_run(folder, seed, faults, *, hurry=False):
    """With `hurry`, what a killed worker had in hand is given up without the usual wait."""
    with running_rig(folder, hurry) as rig:
        with running_load(rig, Random(seed), seats=faults * _SEATS_A_FAULT) as load:
            injected = inject_faults(rig, load, Random(seed), faults)
        has_settled = rig.settle()
        return read_history(rig, load, injected, has_settled)
