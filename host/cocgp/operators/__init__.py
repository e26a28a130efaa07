"""The functions that programs and formulas may use, each one a value."""

from cocgp.operators.table import (
    CORE_FUNCTIONS,
    DEFAULT_FUNCTIONS,
    OPERATORS,
    OWN,
    Operator,
    Shape,
    checked_functions,
    own_functions,
    plain_name,
)

__all__ = [
    "CORE_FUNCTIONS",
    "DEFAULT_FUNCTIONS",
    "OPERATORS",
    "OWN",
    "Operator",
    "Shape",
    "checked_functions",
    "own_functions",
    "plain_name",
]
