"""What readers cost the store. Prints its own table, and exits with 1 on a miss."""

import contextlib
import ctypes
import os
import signal
import statistics
import sys
import time
import urllib.request

from figures import (
    BUILD,
    faust,
    finished_array,
    heading,
    in_new_folder,
    report,
    running,
    seconds_of,
    vacuum,
)

CHROMIUM = [
    *("chromium", "--headless", "--disable-gpu", "--no-first-run", "--no-proxy-server"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *("--user-data-dir=browser", "--remote-debugging-port=0", "--window-size=1280,900"),
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]


def w1() -> float:
    library = ctypes.CDLL(str(BUILD / "lib/libfaust_bench_driver.so"))
    command = (ctypes.c_char_p * 2)(b"/bin/true", None)
    return 3000 / seconds_of(lambda: library.run_group(command, ctypes.c_long(3000)))


def w1_for(seconds: float) -> float:
    end = time.monotonic() + seconds
    rates = [w1()]
    while time.monotonic() < end:
        rates.append(w1())
    return statistics.harmonic_mean(rates)


def beside_page(url: str, rounds: int) -> list[tuple[float, float]]:
    """The browser is frozen and thawed in short turns, since the machine's speed drifts."""
    pairs = []
    with running(*CHROMIUM, url) as browser:
        w1_for(15)  # while it starts
        for _ in range(6 * rounds):
            watched = w1_for(3)
            os.killpg(browser.pid, signal.SIGSTOP)
            try:
                pairs.append((watched, w1_for(3)))
            finally:
                os.killpg(browser.pid, signal.SIGCONT)
    return pairs


def beside_open_transaction() -> tuple[float, float, float]:
    """The rate while it is open, the rate without, and the seconds until it is ended."""
    alone = w1_for(5)
    reader = faust("uri", "--read-only")
    began = time.monotonic()
    rates = []
    with running("psql", reader, "-c", "select pg_sleep(3600) from store") as psql:
        while psql.poll() is None and time.monotonic() < began + 120:
            rates.append(w1())
    return statistics.harmonic_mean(rates), (alone + w1_for(5)) / 2, time.monotonic() - began


def burst(waiters: int) -> float:
    """100,000 tasks on 4 agents, as 100 jobs, for each of which that many programs wait."""
    name = f"burst{waiters}"
    for _ in range(100):
        faust("submit", "--app", name, "--hold", "--array", "1-1000", "--", "/bin/true")
    with contextlib.ExitStack() as stack:
        for n in range(3):
            stack.enter_context(
                running(BUILD / "bin/faust-agent", f"--name={name}-{n}", "--cores=1")
            )
        for _ in range(waiters - 1):
            stack.enter_context(running(BUILD / "bin/faust", "wait", "--app", name))
        faust("release", "--app", name)
        return 100_000 / seconds_of(lambda: faust("wait", "--app", name))


def slowest_request(url: str, job: int) -> float:
    queries = ["overview?", f"job?job={job}&", f"task?part={job}&position=2999&"]
    addresses = [url.replace("?", f"api/{query}") for query in [*queries, "failures?", "hosts?"]]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def once(address: str) -> float:
        return seconds_of(lambda: opener.open(address).read())

    return 1000 * max(statistics.median(once(one) for _ in range(5)) for one in addresses)


def of_size(url: str, tasks: int) -> float:
    job = finished_array(tasks)
    vacuum()
    return slowest_request(url, job)


def main() -> None:
    rounds = int(sys.argv[1])
    heading("Dashboards")
    with in_new_folder(), contextlib.ExitStack() as stack:
        faust("up", "--cores", "2")
        stack.callback(faust, "down")
        server = stack.enter_context(running(BUILD / "bin/faust", "dashboard", "--port", "0"))
        assert server.stdout
        url = server.stdout.readline().strip()
        title = "W1 with the page open in Chromium on the same cores, and without, tasks/s"
        met = report(title, beside_page(url, rounds), least=0.95)
        held, alone, seconds = beside_open_transaction()
        title = f"S5: W1 beside a reader's open transaction, ended after {seconds:.0f} s"
        met &= report(title, [(held, alone)], least=0.5) and seconds < 120
        faust("up", "--cores", "1")
        title = "S8: 100,000 tasks on 4 agents with 16 programs notified, and with one, tasks/s"
        met &= report(title, [(burst(16), burst(1))], least=0.8)
        small = of_size(url, 10_000)
        title = "The page's slowest request with a job of 1,000,000 tasks, and of 10,000, ms"
        met &= report(title, [(of_size(url, 1_000_000), small)], most=3)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
