"""What has been proved of a fixed-point export, in words, for its header and the terminal."""

from decimal import ROUND_CEILING, Context
from typing import Any

_PROOFS = {
    "exhaustive": "at most {error} {what}, proved on all {tried:,} inputs in range",
    "bound": "at most {error} {what}, proved by a bound for all inputs in range",
    "sampled": "up to {error} {what} on {tried:,} sampled inputs; that is no proof",
}


def summary(facts: dict[str, Any]) -> list[str]:
    error = _rounded_up(facts["worst_error"])
    what = (
        "below the best score for the class given" if facts["gives_class"] else "from the formula"
    )
    latency = f", latency {facts['latency']} clocks" if "latency" in facts else ""
    lines = [
        f"format {facts['format']}: area about {facts['area']:,} LUTs on an ECP5{latency}",
        _PROOFS[facts["proof"]].format(error=error, what=what, tried=facts["rows_checked"]),
    ]
    if facts["max_error"] is not None:
        word = "about" if facts["proof"] == "sampled" else "at most"
        off, allowed = _rounded_up(facts["table_error"]), facts["max_error"]
        lines.append(f"{word} {off} from any row of the table, against {allowed:g} specified")
    return lines


def _rounded_up(error: float) -> str:
    return f"{float(Context(3, ROUND_CEILING).create_decimal(str(error))):.3g}"
