"""What both benchmarks need."""


def memory_kib(pid, field):
    """VmRSS (now) or VmHWM (the peak) of a process on Linux."""
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field))
