"""A peer for laws: eggp, with the functions that laws need. Its time limit is by the clock, and it
takes no seed. Needs `pip install eggp`."""

from eggp import EGGP

FUNCTIONS = "add,sub,mul,div,sin,cos,exp,log,sqrt,square"


def recover(X, y, seconds, seed):
    model = EGGP(gen=10_000, max_time=round(seconds), maxSize=30, nonterminals=FUNCTIONS)
    model.fit(X, y)
    return model.results
