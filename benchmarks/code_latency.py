"""How long a sign-in code takes to reach a slow provider while a long list is being sent."""

import queue
import random
import time
from statistics import median

from benchmarks.rig import Site, report, require, smsc_at, wait_for
from benchmarks.seeding import seed_companies, seed_events, seed_invitations
from tests.support.fake_provider import Request, fake_provider

QUEUED = 5000
CODES = 50
PROVIDER_SECONDS = 0.2

_WAITING = "notifications.sms_messages WHERE status = 'Queued'"


def measure(site: Site) -> None:
    # More than asked for, as the queue shrinks while the codes are timed.
    seed_invitations(site, seed_companies(site, 1), QUEUED + 2000, days=1, all_pending=True)
    seed_events(site)
    phones = site.sql("SELECT phone_number FROM identity.company_invitations LIMIT %(n)s", n=CODES)
    codes: queue.Queue[float] = queue.Queue()

    def answer(request: Request) -> object:
        if "#" in request.form.get("mes", ""):
            codes.put(time.perf_counter())
        time.sleep(PROVIDER_SECONDS)
        return {"id": request.form["id"], "status": 1}

    pauses, times = random.Random(0), []
    with fake_provider() as provider:
        provider.always(answer)
        with site.serve(worker=True, **smsc_at(provider.url)) as server:
            wait_for(lambda: site.count(_WAITING) > QUEUED + 1000)
            for (phone,) in phones:
                time.sleep(pauses.uniform(0.1, 0.4))  # out of step with the worker's polling
                asked_at = time.perf_counter()
                server.call(
                    "POST", "/api/v1/auth/codes", json={"phoneNumber": phone}
                ).raise_for_status()
                times.append(1000 * (codes.get(timeout=60) - asked_at))
            require(
                site.count(_WAITING) >= QUEUED, "the queue ran short: the figures would flatter"
            )
    figure = f"median {median(times):.0f} ms, slowest of {CODES} {max(times):.0f} ms"
    report("A code behind 5,000 SMS, provider at 200 ms", figure, "1 s", met=max(times) <= 1000)
