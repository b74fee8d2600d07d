"""Which fault comes when."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from tests.faults.faults import KILLS, KINDS, OUTAGES, UPGRADE

_CALLS_BETWEEN_FAULTS = 25
_PARTS = {kind: part for part, kinds in OUTAGES.items() for kind in kinds}
# On both sides of the time that the portal takes to give up on a frozen database, or on an SMS.
_OUTAGE_SECONDS = {"broker": (1, 9), "database": (1, 6), "provider": (1, 6), "clock": (1, 9)}
_LONG_BROKER_OUTAGE_SECONDS = 50  # past the publisher's patience
_LONG_BROKER_OUTAGE_EVERY = 100  # faults


def plan_faults(rng, count, left_out):
    """Kinds and their seconds: the upgrade, and then the others in shuffled rounds.

    After the first round, each has one of the broker's outages, as mending one takes longest.
    """
    usual = [kind for kind in KINDS if kind not in {UPGRADE, *left_out}]
    others = [kind for kind in usual if _PARTS.get(kind) != "broker"]
    outages = itertools.cycle(kind for kind in usual if kind not in others)
    kinds = [*([] if UPGRADE in left_out else [UPGRADE]), *rng.sample(usual, len(usual))]
    while len(kinds) < count:
        kinds += [next(outages), *rng.sample(others, len(others))]
    plan, next_long = [], _LONG_BROKER_OUTAGE_EVERY // 2
    for number, kind in enumerate(kinds[:count]):
        seconds = rng.uniform(*_OUTAGE_SECONDS[_PARTS[kind]]) if kind in _PARTS else 0
        if _PARTS.get(kind) == "broker" and number >= next_long:
            seconds, next_long = _LONG_BROKER_OUTAGE_SECONDS, number + _LONG_BROKER_OUTAGE_EVERY
        plan.append((kind, seconds))
    return plan


def inject_faults(rig, load, rng, plan, unhurried, tell):
    """An outage lasts into the faults that follow it, unless they are of the same part."""
    mendings = {}
    rig.wait_for(lambda: rig.gateways[0].taken, "the first SMS")
    with ThreadPoolExecutor(len(OUTAGES)) as menders:
        for number, (kind, seconds) in enumerate(plan, 1):
            rig.hurries = number > unhurried
            rig.wait_for_more(load.answers_so_far, _CALLS_BETWEEN_FAULTS, "answers")
            if kind == UPGRADE:
                rig.upgrade()
            elif kind in KILLS:
                rig.wait_for(partial(KILLS[kind], rig, rng), kind)
            else:
                part, outage = _PARTS[kind], ExitStack()
                if part in mendings:
                    rig.wait_for(mendings[part].done, f"the {part} to be mended")
                    mendings[part].result()
                outage.enter_context(OUTAGES[part][kind](rig, load, rng))
                mendings[part] = menders.submit(_mend, outage, seconds)
            tell(f"{number}: {kind}")
    for mending in mendings.values():
        mending.result()


def _mend(outage, seconds):
    with outage:
        time.sleep(seconds)
