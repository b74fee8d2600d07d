"""How long a sign-in code takes to reach a slow provider while a long list is being sent,
and to reach the second provider while the first is down.
"""

import queue
import random
import time
from statistics import median

from benchmarks.rig import Site, report, require, smsc_at, wait_for
from benchmarks.seeding import seed_companies, seed_events, seed_invitations
from tests.support.fake_provider import Request, fake_provider
from tests.support.installations import Running
from tests.support.waiting import free_port

QUEUED = 5000
CODES = 50
FAILOVERS = 20
PROVIDER_SECONDS = 0.2

_WAITING = "notifications.sms_messages WHERE status = 'Queued'"


def measure(site: Site) -> None:
    # More than asked for, as the queue shrinks while the codes are timed.
    seed_invitations(site, seed_companies(site, 1), QUEUED + 2000, days=1, all_pending=True)
    seed_events(site)
    some = "SELECT DISTINCT phone_number FROM identity.company_invitations LIMIT %(n)s"
    phones = [phone for (phone,) in site.sql(some, n=CODES + FAILOVERS)]
    codes: queue.Queue[float] = queue.Queue()

    def answer(request: Request) -> object:
        if "#" in request.form.get("mes", ""):
            codes.put(time.perf_counter())
        time.sleep(PROVIDER_SECONDS)
        return {"id": request.form["id"], "status": 1}

    def time_a_code(server: Running, phone: str) -> float:
        time.sleep(pauses.uniform(0.1, 0.4))  # out of step with the worker's polling
        asked_at = time.perf_counter()
        server.call("POST", "/api/v1/auth/codes", json={"phoneNumber": phone}).raise_for_status()
        return 1000 * (codes.get(timeout=60) - asked_at)

    pauses = random.Random(0)
    with fake_provider() as provider:
        provider.always(answer)
        with site.serve(worker=True, **smsc_at(provider.url)) as server:
            wait_for(lambda: site.count(_WAITING) > QUEUED + 1000)
            times = [time_a_code(server, phone) for phone in phones[:CODES]]
            require(
                site.count(_WAITING) >= QUEUED, "the queue ran short: the figures would flatter"
            )
        _report("A code behind 5,000 SMS, provider at 200 ms", times, seconds=1)

        # With no list and no hold, each code is the one that finds the first provider down.
        site.sql(f"DELETE FROM {_WAITING}")
        first = smsc_at(f"http://127.0.0.1:{free_port()}")
        second = {k.replace("sms_", "sms_fallback_"): v for k, v in smsc_at(provider.url).items()}
        with site.serve(worker=True, **first, **second) as server:
            times = []
            for phone in phones[CODES:]:
                site.sql("DELETE FROM notifications.holds")
                times.append(time_a_code(server, phone))
        failed_over = site.count(
            "notifications.sms_messages WHERE company_id IS NULL AND attempts = 2"
        )
        require(failed_over == FAILOVERS, "some codes never tried the first provider")
        _report("A code by the second provider, the first down", times, seconds=2)


def _report(work: str, times: list[float], seconds: int) -> None:
    figure = f"median {median(times):.0f} ms, slowest of {len(times)} {max(times):.0f} ms"
    report(work, figure, f"{seconds} s", met=max(times) <= 1000 * seconds)
