import csv
import io
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from cocgp.formula.expression import call, column, number
from cocgp.model import Formula, Model, Scale
from cocgp.storage import Saved, save
from cocgp.table import text


@pytest.fixture(params=["whole", "in blocks"])
def predict(request, cocgp, monkeypatch):
    """Applies y = t / T, or with --index 0 y = 7, to a table's text."""
    if request.param == "in blocks":
        monkeypatch.setattr(text, "BLOCK_BYTES", 1)
    ratio = call("div", column(0), column(1))
    front = (Formula(number(7), number(7), 0, 1), Formula(ratio, ratio, 1, 0))
    model = Model(("t", "T", "idle"), "y", front, 1, (Scale(0, 10),) * 3, Scale(0, 1), None, ())
    save("m.json", Saved(model, missing=("-200",)))

    def run(content, *options):
        Path("new.csv").write_text(content)
        return cocgp("predict m.json new.csv", *options)

    return run


def test_whatever_came_in_plain_csv_comes_out(predict):
    ran = predict('A title\n\nid;T;note;t\r\n007;0,5;"a, ""b""";1,5\r\n;;;\r\n8;4;;-1\r\n')
    assert ran.out == 'id,T,note,t,predicted y\n007,0.5,"a, ""b""",1.5,3.0\n8,4,,-1,-0.25\n'


def test_every_row_gets_an_output_row(predict):
    content = "t,T\n1,2\n,2\nNA,NA\n1,0\n-200,2\n1,inf\n100,2\n"
    ran = predict(content)
    rows = list(csv.reader(io.StringIO(ran.out)))
    assert [row[-1] for row in rows] == ["predicted y", "0.5", "", "", "", "", "", "50.0"]
    for told in ("4 rows with a missing", "no finite value, first at line 5", "Extrapolating"):
        assert told in ran.err
    assert predict(content, "--json").json["predictions"] == [0.5, *[None] * 5, 50]


def test_a_last_row_with_only_a_time_and_labels_like_comments_get_rows(predict):
    content = "when,t,T\n#a,1,2\n9:00,1,4\n#b,3,4\n10:00,,\n"
    assert predict(content, "--json").json["predictions"] == [0.5, 0.25, 0.75, None]


def test_text_is_never_a_spreadsheet_formula(predict):
    ran = predict("=1+1,t,T,predicted y\n@SUM(A1),-1,+2,0\n-x,1e0,2,0\n")
    assert ran.out.splitlines() == [
        "'=1+1,t,T,predicted y,predicted y_",
        "'@SUM(A1),-1,+2,0,-0.5",
        "'-x,1e0,2,0,0.5",
    ]


def test_a_table_without_a_header_goes_by_position(predict):
    assert predict("1,4,9\n", "--json").json["predictions"] == [0.25]
    assert "needs 't', 'T'" in predict("1,4,9,9\n").refusal


def test_an_empty_target_column_is_no_obstacle(predict):
    assert predict("z,y\n1,\n2,\n", "--index", 0).out == "z,y,predicted y\n1,,7.0\n2,,7.0\n"


def test_refusals(predict):
    assert "needs 't'" in predict("T,idle\n1,2\n").refusal
    assert "line 3: column 'T' holds 'oops'" in predict("t,T\n1,2\n1,oops\n").refusal
    assert "from 0 to 1" in predict("t,T\n1,2\n", "--index", 2).refusal


def test_another_formula_of_the_front(predict):
    assert predict("z\n1\n2\n", "--index", 0).out == "z,predicted y\n1,7.0\n2,7.0\n"


def test_parquet(predict, cocgp):
    pl.DataFrame({"T": [2, None], "t": [1.0, 3.0], "ok": [True, False]}).write_parquet("new.pq")
    assert cocgp("predict m.json new.pq").out == "T,t,ok,predicted y\n2,1.0,true,0.5\n,3.0,false,\n"


@pytest.mark.parametrize("predict", ["whole"], indirect=True)
def test_in_a_pipeline_whose_reader_leaves(predict):
    command = [sys.executable, "-m", "cocgp", "predict", "m.json", "-"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        process.stdin.write(b"t,T\n" + b"1,2\n" * 50_000)
        process.stdin.close()
        assert process.stdout.readline() == b"t,T,predicted y\n"
        process.stdout.close()
        assert process.stderr.read() == b""
