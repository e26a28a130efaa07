"""The core's clock: an ECP5 PLL, whose dividers are set after routing to the clock that closes."""

import re
from typing import NamedTuple

from amaranth import Instance, Signal, Value

from cocgp_hdl.errors import ToolError

VCO_MHZ = (400, 800)
LOWEST_DETECTOR_MHZ = 10  # below this the lock output doesn't work
DETECTOR_MHZ = 25
DIVIDER_BITS = 7
LOWEST_MHZ = 25  # the core must keep well ahead of the link


class Dividers(NamedTuple):
    """The feedback runs through CLKOP, which leaves CLKOS free to divide the VCO by anything."""

    reference: int
    feedback: int
    output: int
    mhz: float


def fastest(oscillator_mhz: float, limit_mhz: float) -> Dividers:
    """The setting with the highest output that doesn't exceed the limit."""
    reference = max(1, round(oscillator_mhz / DETECTOR_MHZ))
    detector = oscillator_mhz / reference
    dividers = range(1, 2**DIVIDER_BITS + 1)
    settings = [
        Dividers(reference, feedback, output, mhz)
        for feedback in dividers
        if VCO_MHZ[0] <= detector * feedback <= VCO_MHZ[1]
        for output in dividers
        if LOWEST_MHZ <= (mhz := detector * feedback / output) <= limit_mhz
    ]
    if not settings or detector < LOWEST_DETECTOR_MHZ:
        raise ToolError(
            f"the PLL can't make a clock of {LOWEST_MHZ} to {limit_mhz:g} MHz "
            f"from {oscillator_mhz:g} MHz"
        )
    return max(settings, key=lambda setting: (setting.mhz, setting.feedback))


def instance(dividers: Dividers, oscillator: Value, clock: Value, locked: Signal) -> Instance:
    feedback = Signal()
    return Instance(
        "EHXPLLL",
        # The loop filter and the phases are as Project Trellis's ecppll sets them.
        a_ICP_CURRENT="12",
        a_LPF_RESISTOR="8",
        a_MFG_ENABLE_FILTEROPAMP="1",
        a_MFG_GMCREF_SEL="2",
        p_CLKOP_CPHASE=9,
        p_CLKOS_CPHASE=0,
        p_CLKI_DIV=dividers.reference,
        p_CLKFB_DIV=1,
        p_FEEDBK_PATH="CLKOP",
        p_CLKOP_ENABLE="ENABLED",
        p_CLKOP_DIV=dividers.feedback,
        p_CLKOS_ENABLE="ENABLED",
        p_CLKOS_DIV=dividers.output,
        i_RST=0,
        i_STDBY=0,
        i_PHASESEL0=0,
        i_PHASESEL1=0,
        i_PHASEDIR=1,
        i_PHASESTEP=1,
        i_PHASELOADREG=1,
        i_PLLWAKESYNC=0,
        i_ENCLKOP=0,
        i_CLKI=oscillator,
        i_CLKFB=feedback,
        o_CLKOP=feedback,
        o_CLKOS=clock,
        o_LOCK=locked,
    )


def retune(routed: str, dividers: Dividers) -> str:
    """Sets the dividers in a routed design's text, which stores each as one less."""
    for name, divider in (("CLKOP_DIV", dividers.feedback), ("CLKOS_DIV", dividers.output)):
        word = f"word: {name} "
        routed, count = re.subn(rf"{word}[01]+", f"{word}{divider - 1:0{DIVIDER_BITS}b}", routed)
        if count != 1:
            raise ToolError(f"the routed design has {count} settings of {name}, not one")
    return routed
