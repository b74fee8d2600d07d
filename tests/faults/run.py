"""One run from start to end."""

from random import Random

from tests.faults.faults import BROKER_OUTAGES, FULL_DISK, KINDS, PROMOTION, UPGRADE
from tests.faults.injecting import inject_faults, plan_faults
from tests.faults.load import running_load
from tests.faults.reading import read_history
from tests.faults.rig import running_rig

_SEATS_A_FAULT = 450  # far more than the clients get through


def fault_run(
    folder, seed, faults=None, *, brokers=1, standby=False, unhurried=0, tell=lambda _line: None
):
    """With no number, one fault of each kind.

    After the first `unhurried`, what a worker had in hand is given up without the usual wait.
    """
    with running_rig(folder, brokers, standby) as rig:
        left_out = {
            kind: f"it needs --brokers {needed}"
            for needed, kinds in BROKER_OUTAGES.items()
            for kind in kinds
            if needed != brokers
        }
        if standby:
            left_out |= dict.fromkeys([FULL_DISK, UPGRADE], "it needs the embedded database")
        else:
            left_out[PROMOTION] = "it needs --standby"
        if not rig.disk:
            left_out.setdefault(FULL_DISK, "this user may not mount a tmpfs")
        if rig.is_up_to_date.is_set():
            left_out.setdefault(UPGRADE, "this checkout lacks the released commit")
        plan = plan_faults(Random(seed), faults or len(KINDS) - len(left_out), left_out)
        with running_load(rig, Random(seed), seats=len(plan) * _SEATS_A_FAULT) as load:
            inject_faults(rig, load, Random(seed), plan, unhurried, tell)
        has_settled = rig.settle()
        return read_history(rig, load, [kind for kind, _ in plan], left_out, has_settled)
