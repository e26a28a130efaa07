"""GRAPE: programs with branches and loops, evolved from examples."""

from cocgp import interruption
from cocgp.grape.examples import Problem, checked_examples, read_examples
from cocgp.grape.printing.dot import to_dot
from cocgp.grape.printing.python import to_python
from cocgp.grape.problems import PROBLEMS
from cocgp.grape.result import Progress, Result, Watcher
from cocgp.grape.search.auto import search_islands
from cocgp.grape.search.paper import search_as_published
from cocgp.grape.settings import GrapeSettings

__all__ = [
    "PROBLEMS",
    "GrapeSettings",
    "Problem",
    "Progress",
    "Result",
    "Task",
    "read_examples",
    "synthesize",
    "to_dot",
    "to_python",
]

Task = Problem  # its name in 0.1.0


def synthesize(
    examples: object, settings: GrapeSettings | None = None, watch: Watcher | None = None
) -> Result:
    """Searches for a program that gives each example's output from its inputs.

    `examples` is a `Problem`, or a list of (inputs, output) pairs or of mappings with those two
    keys. Ctrl-C ends the search with the best program so far.
    """
    problem = examples if isinstance(examples, Problem) else Problem(checked_examples(examples))
    settings = settings or GrapeSettings()
    search = search_as_published if settings.preset == "paper" else search_islands
    with interruption.deferred(interruption.START_UP_SECONDS):
        return search(problem, settings, watch or (lambda progress: None))
