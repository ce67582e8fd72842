"""The command's JSON, in the words that a page must use for it."""


def scaled(value, units):
    for unit in units:
        if value < 999.5 or unit == units[-1]:
            decimals = 0 if unit == units[0] or value >= 99.95 else 1 if value >= 9.995 else 2
            return f"{value:.{decimals}f} {unit}"
        value /= 1000
    raise ValueError("there are no units")


def duration(ns):
    return scaled(int(ns), ["ns", "µs", "ms", "s"])


def signed(ns):
    return ("+" if ns > 0 else "−" if ns < 0 else "") + duration(abs(ns))


def amount(value):
    return scaled(value, ["", "k", "M", "G", "T", "P"]) if value else ""


def cells_of(entry):
    """The figures of an entry of `blame` or `summary`."""
    bound = entry["bound"].removeprefix("BOUND_").lower()
    return {
        "Time": ("~" if int(entry["shared_ns"]) else "") + duration(entry["estimated_ns"]),
        "FLOP/s": amount(entry["flops_rate"]),
        "Bytes/s": amount(entry["bytes_rate"]),
        "Of peak": f"{100 * entry['peak_share']:.0f}% {bound}" if entry["peak_share"] else "",
    }
