"""One tenant that strains every limit of `litesh-serve http` at once."""

import collections
import contextlib
import re
import resource
import socket
import threading
import time

from client import CUT_OFF, Link, Refused

# Scaled down so that the run reaches each of them within seconds, also on a debug build.
LIMITS = "--max-memory 256M --tenant-disk 128M --tenant-tasks 8M --max-time 10 --max-rate 40"
OPTIONS = "--max-calls --max-rate --max-time --tenant-connections --tenant-disk --tenant-memory --tenant-tasks".split()
CONNECTIONS = 600

COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
HOLDS_MEMORY = "SELECT length(a), usleep(500000), length(a) FROM (SELECT randomblob(40000000) a LIMIT 1)"
FILLS_DATABASE = "CREATE TABLE IF NOT EXISTS big(b); INSERT INTO big VALUES (zeroblob(4000000))"
# Each is repeated on a connection of its own.
CALLS = [
    *[lambda link: link.mcp("query", sql=f"{COUNTING} SELECT count(*) FROM n")] * 2,
    *[lambda link: link.mcp("query", sql=HOLDS_MEMORY)] * 2,
    lambda link: link.mcp("query", sql=f"{COUNTING} SELECT i, zeroblob(1000) || i FROM n ORDER BY -i"),
    lambda link: link.mcp("execute", sql=FILLS_DATABASE),
    lambda link: link.mcp("export", file="all.csv", overwrite=True, sql=f"{COUNTING} SELECT hex(zeroblob(500)) FROM n"),
    lambda link: link.a2a("query", sql="SELECT hex(zeroblob(500000))"),
]


def strain(tokens, address, stop, report):
    """Runs until `stop` is set, then sends `report` the number of refusals that named each option."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 4096), hard))
    refusals = collections.Counter()

    def attempt(call, link):
        try:
            call(link)
        except Refused as refusal:
            refusals.update(re.findall(r"--[a-z-]+", str(refusal)))
        except CUT_OFF:
            link.connection.close()

    def repeat(token, call, pause):
        link = Link(token, address)
        while True:
            attempt(call, link)
            time.sleep(pause)

    def hoard():
        links = collections.deque(maxlen=CONNECTIONS)
        while True:
            link = Link(tokens[2], address)
            attempt(lambda link: link.mcp("query", sql="SELECT 1"), link)
            if link.connection.sock:
                links.append(link)
            time.sleep(0.01)

    def loiter():
        host, port = address.split(":")
        sockets = collections.deque(maxlen=CONNECTIONS)
        while True:
            with contextlib.suppress(OSError):
                sockets.append(socket.create_connection((host, int(port))))
            if len(sockets) == CONNECTIONS:
                time.sleep(0.005)

    jobs = [(repeat, tokens[0], call, 0.02) for call in CALLS]
    jobs += [(repeat, tokens[1], lambda link: link.mcp("query", sql="SELECT 1"), 0.01)] * 2
    jobs += [(hoard,), (loiter,)]
    for target, *arguments in jobs:
        threading.Thread(target=target, args=arguments, daemon=True).start()
    stop.wait()
    report.send(dict(refusals))
