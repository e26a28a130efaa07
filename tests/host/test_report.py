from collections import defaultdict
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from cocgp.formula.expression import call, column, number
from cocgp.model import Formula, Model, Scale
from cocgp.readable import readable
from cocgp.report.graph import MAX_NODES, graph
from cocgp.report.typeset import typeset

A, B, NOISE = np.random.default_rng(0).uniform(1, 3, (3, 400))


class Page(HTMLParser):
    """The text under each kind of tag, and every attribute."""

    def __init__(self, html):
        super().__init__()
        self.texts, self.attributes, self._tag = defaultdict(list), [], None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self._tag = tag
        self.texts.setdefault(tag, [])
        self.attributes += attributes

    def handle_endtag(self, tag):
        self._tag = None

    def handle_data(self, data):
        self.texts[self._tag] += [data.strip()] * bool(data.strip())


def model_of(expression, low=0.0, high=1.0):
    front, sample = (Formula(expression, expression, 1, 0),), ((low,), (high,))
    return Model(("x",), "y", front, 0, (Scale(low, high),), Scale(0, 1), None, sample)


def test_the_page_is_whole_and_names_stay_text(cocgp, write_table):
    script, dollars, target = "<script>1</script>", "$\\frac{$ 温", "</title><img src=x>{{1}}"
    write_table({script: A, dollars: B, target: A * B + NOISE / 10})
    facts = cocgp("fit data.csv --generations 300 --holdout 0.2 --report r.html --json").json
    page = Page(Path("r.html").read_text(encoding="utf-8"))

    assert not {"script", "img", "link", "iframe"} & page.texts.keys()
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    assert links and all(link.startswith("#") for link in links)
    assert {script, dollars, target} <= set(page.texts["mi"]) & set(page.texts["th"])
    assert {dollars, f"actual {target}", "in the predictor", "seconds"} <= set(page.texts["text"])
    assert page.texts["pre"] == [facts["formula"]]
    assert page.texts["dd"][:2] == [f"{facts['r2']:.6f}", f"{facts['holdout_r2']:.6f}"]
    assert len(page.texts["code"]) == 2 + len(facts["front"])


def test_a_report_replaces_an_earlier_one_even_for_a_constant(cocgp, write_table):
    Path("r.html").write_text('<meta name="generator" content="cocgp">')
    write_table({"a": [1, 2], "y": [5, 5]})
    assert cocgp("fit data.csv --generations 10 --report r.html").status == 0
    assert Page(Path("r.html").read_text(encoding="utf-8")).texts["mn"] == ["5"]


def test_typeset_terms():
    law = call("sub", call("div", number(2.5e-7), column(0)), call("exp", column(0)))
    page = Page("".join(typeset(model_of(law, 1e-7, 1e-6))[0]))
    assert "mfrac" in page.texts and page.texts["mn"] == ["2.5", "10", "-7"]
    assert sorted(page.texts["mi"]) == ["exp", "x", "x", "y"]


def test_the_graph_draws_shared_nodes_once():
    shared = call("exp", column(0))
    labels = Page(graph(call("div", shared, call("sin", shared)), ["x"], "y")).texts["text"]
    assert sorted(labels) == ["div", "exp", "sin", "x", "y"]
    assert graph(call("add", *map(number, range(MAX_NODES))), ["x"], "y") is None


@pytest.mark.parametrize(
    ("shift", "text"), [(0.123456789, "x - 0.123457"), (1e9 + 0.25, "x - 1000000000.25")]
)
def test_people_see_as_many_digits_as_matter(shift, text):
    assert readable(model_of(call("sub", column(0), number(shift)), shift, shift + 1)) == text
