"""However a table was saved, it reads as the clean file does or is refused with the remedy."""

import csv
import datetime
import io
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from cocgp.errors import InputError
from cocgp.table import ReadOptions, read_table, select, text, types

NAMES = ("length (m)", "count", "period")
ROWS = [[1.25, 1200, -2.5], [0.5, 35000, 1.418], [2.75, 17, 1e-7], [1234.5, 4, 70.48]]
CLEAN = "length (m),count,period\n1.25,1200,-2.5\n0.5,35000,1.418\n2.75,17,1e-7\n1234.5,4,70.48\n"
HEADER, *BODY = CLEAN.splitlines(keepends=True)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def each_line(pattern):
    return "".join(pattern.format(line) + "\n" for line in CLEAN.splitlines())


SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "blanks": CLEAN.replace(",", "   "),
    "single blanks": CLEAN.replace(",", " "),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": GERMAN,
    "decimal commas and blanks": GERMAN.replace(";", " "),
    "thousands points": GERMAN.replace("1234,5", "1.234,5").replace("35000", "35.000"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').replace("1200", '"1,200"'),
    "typographic minus": CLEAN.replace("-2.5", "−2.5"),
    "full-width digits": CLEAN.replace("-2.5", "－２．５").replace("17", "１７"),
    "Fortran exponent": CLEAN.replace("1e-7", "1.0D-07"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "quoted": each_line('"{}"').replace(",", '","'),
    "title": "Pendulum trials, 2024\n\n" + CLEAN,
    "padded title": "Trials,,\nOperator,Kim,\nRuns,4,\n,,\n" + CLEAN,
    "comments": "# a, b, c\n" * 300 + HEADER + BODY[0] + "# 1,2,3,4\n" + "".join(BODY[1:]),
    "header in a comment": "# " + CLEAN.replace(",", " "),
    "labelled header": "Degrees of freedom: 3\n\nData: " + CLEAN.replace(",", "  "),
    "groups": "input,input,output\n" + CLEAN,
    "units": HEADER + "m,1/s,s\n" + "".join(BODY),
    "wrapped name": CLEAN.replace("length (m)", '"length\n(m)"'),
    "empty rows": HEADER + "\n" + BODY[0] + ",,\n  \n" + "".join(BODY[1:]) + ",,\n\n",
    "empty last columns": each_line("{},,"),
    "separator after each row": HEADER + "".join(BODY).replace("\n", ",\n"),
    "text and dates": "day," + HEADER[:-1] + ",site\n"
    + "".join(f'31.01.2024,{row[:-1]},"Pier 4, north"\n' for row in BODY),
    "inch marks": "part," + HEADER + "".join(f'5" pipe,{row}' for row in BODY),
    "row numbers": "," + HEADER + "".join(f"{n},{row}" for n, row in enumerate(BODY)),
    "R row names": HEADER + "".join(f'"{n}",{row}' for n, row in enumerate(BODY, 1)),
    "total": "site," + HEADER + "".join(f"a,{row}" for row in BODY) + "Total,1239,36221,69.4\n",
    "statistics": "site," + HEADER + "".join(f"a,{row}" for row in BODY)
    + "\nStatistics,,,\nSD,616.5,17305,35.4\nMean,309.75,9055,17.3\nUncertainty,1,2,3\n",
    "total first": "site," + HEADER + "Total,1239,36221,69.398\n"
    + "".join(f"a,{row}" for row in BODY),
    "subtotals": "site," + HEADER + f"a,{BODY[0]}a,{BODY[1]}Total,1.75,36200,-1.082\n"
    + f"b,{BODY[2]}b,{BODY[3]}Total,1237.25,21,70.48\n",
    "total in a column of numbers": CLEAN + "Total,36221,69.4\nMax,35000,70.48\n",
    "people and places": "who," + HEADER
    + "".join(f"{who},{row}" for who, row in zip(["Average", "Max", "N", "SD"], BODY, strict=True)),
    "ditto marks": "part," + HEADER + f"bolt,{BODY[0]}" + "".join(f'",{row}' for row in BODY[1:]),
    "two ditto marks": "part,kind," + HEADER + f"bolt,M4,{BODY[0]}"
    + "".join(f'",",{row}' for row in BODY[1:]),
    "inch marks last": each_line('{},2 1/2"'),
    "unclosed quote": "part," + HEADER + f'"big,{BODY[0]}' + "".join(f"a,{r}" for r in BODY[1:]),
    "a quoted comma": "sign," + HEADER + f'",",{BODY[0]}' + "".join(f"a,{r}" for r in BODY[1:]),
    "notes of two lines": each_line('{},"one, ""or""\ntwo"'),
    "padded quotes": each_line('{}, "a, b" '),
    "like a zlib stream": "term," + HEADER + "".join(f"x^2,{row}" for row in BODY),
    "tabs and phrases": ("site," + HEADER).replace(",", "\t") + "".join(
        f"{site},{row}".replace(",", "\t")
        for site, row in zip(["North pier", "Pier 44 east", "South", "West"], BODY, strict=True)
    ),
    "hashes": "colour," + HEADER + "# a,1,2,3\n" + "".join(f"#00ff0{r[0]},{r}" for r in BODY),
    "row commented out": HEADER + BODY[0] + "#1,2,3\n" + "".join(BODY[1:]),
    "index with gaps": "," + HEADER + "".join(f"{9 - n * n},{r}" for n, r in enumerate(BODY)),
    "id last": HEADER[:-1] + ",ID\n" + "".join(f"{r[:-1]},{7 * n}\n" for n, r in enumerate(BODY)),
    "sparse last": HEADER[:-1] + ",note\n" + BODY[0][:-1] + ",5\n" + "".join(BODY[1:]),
    "remark": CLEAN + "\nSource: lab book\n",
    **{
        f"missing as {mark!r}": HEADER + f"{mark},3,4.5\n" + "".join(BODY)
        for mark in ("", "NA", "nan", "inf", "?", "***", "-", "#N/A", "#DIV/0!")
    },
}  # fmt: skip


@pytest.fixture(params=["whole", "in blocks"])
def read(request, tmp_path, monkeypatch):
    """Reads text, once in one block and once in many."""
    if request.param == "in blocks":
        monkeypatch.setattr(text, "BLOCK_BYTES", 1)

    def read(content, **options):
        path = tmp_path / "table [1].csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, ReadOptions(**options))

    return read


def assert_clean(table):
    data = select(table)
    assert (*data.features, data.target) == NAMES
    assert np.column_stack([data.X, data.y]).tolist() == ROWS


def contents(table):
    return {column.name: column.values.tolist() for column in table.columns}


@pytest.mark.parametrize("form", SAVED_AS)
def test_reads_as_the_clean_file(read, form):
    assert_clean(read(SAVED_AS[form]))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,5\n2,6\n", {"col1": [1, 2], "col2": [5, 6]}),
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("1,5;2\n2,5;3\n", {"col1": [1.5, 2.5], "col2": [2, 3]}),
        ("My data\n1.5,2,3\n2.5,3,4\n", {"col1": [1.5, 2.5], "col2": [2, 3], "col3": [3, 4]}),
        ("nm,400,500\n1,2,3\n4,5,6\n", {"nm": [1, 4], "400": [2, 5], "500": [3, 6]}),
        ("0,1\n0.5,1.5\n2.5,3.5\n", {"0": [0.5, 2.5], "1": [1.5, 3.5]}),
        ("0,1\n1,2.5\n2,3.5\n", {"col1": [0, 1, 2], "col2": [1, 2.5, 3.5]}),
        ("x,x,x_2\n1,2,3\n", {"x": [1], "x_2_2": [2], "x_2": [3]}),
        ("#,y\n1,2\n", {"#": [1], "y": [2]}),
        ("Two words\nx y\n1 2\n", {"x": [1], "y": [2]}),
        ("x,y\nm,s\n1,2\n", {"x": [1], "y": [2]}),
        ("Operator,Kim\n\nm,s\n1,2\n", {"m": [1], "s": [2]}),
        ("flow rate   p\n1.5   2\n", {"flow rate": [1.5], "p": [2]}),
        ("x,y\n1,2,,\n3,4,,\n", {"x": [1, 3], "y": [2, 4]}),
        (
            "x,y,z\n1,2\n3,4\n",
            {"x": [1, 3], "y": [2, 4], "z": [pytest.approx(np.nan, nan_ok=True)] * 2},
        ),
        ("m,s\n1,2\n", {"m": [1], "s": [2]}),
        ("2019,2020\n1,2\n3,4\n", {"2019": [1, 3], "2020": [2, 4]}),
        ("Sales,,\n2021,2020,2019\n1,2,3\n", {"2021": [1], "2020": [2], "2019": [3]}),
        ("2019,2020\n2001,2004\n", {"col1": [2019, 2001], "col2": [2020, 2004]}),
        ("400,450,500\n" + "1,2,3\n" * 3, {"400": [1] * 3, "450": [2] * 3, "500": [3] * 3}),
        ("a,b\n1.200,2.400\n3.100,6.200\n", {"a": [1.2, 3.1], "b": [2.4, 6.2]}),
        ("a;b\n1,234;5,678\n", {"a": [1.234], "b": [5.678]}),
    ],
)
def test_finds_the_header(read, content, expected):
    assert contents(read(content)) == expected


@pytest.mark.parametrize(
    ("content", "cause", "remedy"),
    [
        (CLEAN + "7,oh,8\n", "line 6: column 'count' holds 'oh'.*=oh", {"missing": ("oh",)}),
        (HEADER + "7,8,x y\n" + "".join(BODY), "line 2.*--missing='x y'", {"missing": ("x y",)}),
        (CLEAN + "7,1_0,8\n", "line 6.*'1_0'", {"missing": ("1_0",)}),
        (("# 20 °C\n" + CLEAN).encode("cp1252"), "--encoding cp1252", {"encoding": "cp1252"}),
        ("9,9,9\n" + CLEAN, "line 2.*--header", {"header": 2}),
        (CLEAN.replace(",", "^"), "--separator", {"separator": "^"}),
    ],
)  # fmt: skip
def test_the_advice_works(read, content, cause, remedy):
    with pytest.raises(InputError, match=cause):
        select(read(content))
    assert_clean(read(content, **remedy))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_is_known_by_its_mark(read, encoding):
    assert_clean(read(("\ufeff" + CLEAN).encode(encoding)))


@pytest.mark.parametrize(
    ("row", "cause"),
    [("0x1F,2", "'x' holds text, such as '0x1F'"), ("1.5,2.5 ± 0.1", "plain number")],
)
def test_a_column_that_only_looks_like_numbers_is_named(read, row, cause):
    with pytest.raises(InputError, match=cause):
        select(read("x,y\n" + f"{row}\n" * 5))


def test_an_ambiguous_comma_needs_the_option(read):
    content = 'a,b\n"1,234",1\n"5,678",2\n'
    with pytest.raises(InputError, match="--decimal"):
        read(content)
    assert contents(read(content, decimal="."))["a"] == [1234, 5678]
    assert contents(read(content, decimal=","))["a"] == [1.234, 5.678]


@pytest.mark.parametrize(
    "content", ["a;b\n1.200;2.400\n", "a,b\n600,1\n1.200,2\n", "a\tb\n987\t1\n1.200\t2\n"]
)
def test_an_ambiguous_point_needs_the_option(tmp_path, content):
    (path := tmp_path / "t").write_text(content)
    with pytest.raises(InputError, match="thousands point; pass --decimal"):
        read_table(path)
    assert contents(read_table(path, ReadOptions(decimal=",")))["a"][-1] == 1200
    assert contents(read_table(path, ReadOptions(decimal=".")))["a"][-1] == 1.2


def test_the_decimal_sign_may_first_show_far_down(read):
    assert contents(read("a;b\n" + "1;2\n" * 3000 + "1.000,5;2,5\n"))["a"][-1] == 1000.5


def test_every_line_is_accounted_for(read, caplog):
    rows = "".join(f'"a\nb",{n},{n * n}\n' for n in range(2, 8))
    table = read(f"Title\n\nwho,x,y\n{rows}# c\n\nd,,1\ne,9,9\n,36,149\n\nSource: the lab\n")
    with caplog.at_level("INFO"):
        assert select(table).lines.tolist() == [4, 6, 8, 10, 12, 14, 19]
    for told in (
        "Skipped 2 lines: the rows start at line 4",
        "2 empty lines",
        "1 comment line: 16",
        "first at line 18",
        "1 summary line: 20",
        "1 remark line: 22 ('Source: the lab')",
        "Rows: 7 of 11",
    ):
        assert told in caplog.text


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(st.text('ab ,;"\n', max_size=6), min_size=4, max_size=8))
def test_any_text_in_strict_csv_leaves_the_numbers_alone(tmp_path_factory, notes):
    path = tmp_path_factory.getbasetemp() / "notes.csv"
    rows = [[n + 0.5, note, n * n + 0.25] for n, note in enumerate(["a"] * 9 + notes)]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["x", "note", "y"], *rows])
    table = read_table(path, keep_text=True)
    assert contents(table)["y"] == [row[2] for row in rows]
    assert table.columns[1].text.fill_null("").to_list() == [row[1].strip() for row in rows]


def test_too_few_names_need_the_option(read):
    content = "a,b\n1,5,2,25\n7,5,3,75\n"
    with pytest.raises(InputError, match="line 1 has 2 names but the rows have 4 cells"):
        read(content)
    assert list(contents(read(content, header=1))) == ["a", "b", "col3", "col4"]
    assert contents(read(content, header=0))["col1"] == [1, 7]


def test_header_zero_keeps_the_first_row(read):
    assert contents(read("0,1\n0.5,1.5\n", header=0)) == {"col1": [0, 0.5], "col2": [1, 1.5]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a,b\n", "no rows of numbers"),
        ("a,b\nc,d\n", "no rows of numbers"),
        ("a\n1\n2\n", "no column of numbers is left"),
        (CLEAN + "1,5,2,3\n" + BODY[0] * 3, "line 6 has 4 cells"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n7 8 9\n", "line 3 has 2 cells"),
        ('a,b,c\n1,2,x\n3,4,"y\n5,6,z"\n7,8,z\n', "line 3 has an unclosed quote"),
        ('a,b,c\nx,1,2\n"5,3,4\n6",5,6\n', "line 3 has an unclosed quote"),
        ("nm,0.5,1.5\n1,2,3\n4,5,6\n", "--header 1"),
        ("1.5,oops\n2.5,1\n3.5,2\n", "line 1.*'oops'"),
        ("a,b\n1.5 kg,1\n2.5 kg,2\n", "'1.5 kg'; write it as a plain number"),
        ("a;b\n1,5;1.5\n2,5;2\n3,5;3\n", "another decimal sign"),
        (b"\x1f\x8b\x08", "compressed"),
        (b"PK\x03\x04 cut short", "unreadable spreadsheet"),
        (b"PAR1\x15 cut short", "unreadable Parquet"),
        ("1," * 6000 + "1\n", "6,001 columns; the limit is 5,000"),
        ("1" * 2_000_000, "longer than the limit"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_refusals_name_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        select(read(content))


def test_too_many_cells_are_refused_from_the_first_lines(read, monkeypatch):
    monkeypatch.setattr(types, "MAX_CELLS", 1000)
    with pytest.raises(InputError, match="the limit is 1,000"):
        read(b"a,b\n" + b"1,2\n" * 20_000 + b"\xff never decoded")


@pytest.mark.parametrize(
    ("late", "value"), [("7,NA", np.nan), ("7,***", np.nan), ("7, 8 ", 8), ('7,"1,234.5"', 1234.5)]
)
def test_an_odd_cell_far_down_is_read_like_one_near_the_top(read, late, value):
    table = read("a,b\n" + "1.5,2\n" * 3000 + late + "\n1.5,2\n")
    assert table.rows == 3002
    np.testing.assert_equal(table.columns[1].values[3000], value)


def test_a_word_far_down_is_named_with_its_line(read):
    with pytest.raises(InputError, match=r"line 3003: column 'b' holds 'oops'"):
        select(read("a,b\n\n" + "1.5,2\n" * 3000 + "7,oops\n1.5,2\n"))


@pytest.mark.parametrize(
    "form",
    ["clean", "tabs", "single blanks", "decimal commas", "title", "quoted", "text and dates"],
)
def test_regular_files_never_take_the_slow_path(tmp_path, monkeypatch, form):
    mend = text._mended
    monkeypatch.setattr(text, "_mended", lambda *args: mend(*args) if args[2] == 1 else 1 / 0)
    (tmp_path / "t").write_text(SAVED_AS[form])
    assert_clean(read_table(tmp_path / "t"))


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=1),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("  ", ".")]),
)
def test_every_float_survives(tmp_path_factory, rows, signs):
    separator, decimal = signs
    path = tmp_path_factory.getbasetemp() / "floats.txt"
    lines = [separator.join(repr(value).replace(".", decimal) for value in row) for row in rows]
    path.write_text("\n".join([separator.join("abc"), *lines]))
    assert list(zip(*contents(read_table(path)).values(), strict=True)) == rows


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from([*'12,,;\t "#.-a\n\n\n\0', "NA", "1.5", "Total"]), max_size=30))
def test_any_text_is_read_or_refused_in_one_line(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "noise.txt"
    path.write_text("".join(pieces))
    try:
        assert np.isfinite(select(read_table(path)).X).all()
    except InputError as error:
        assert "\n" not in str(error)


def test_stdin(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(GERMAN.encode())))
    assert_clean(read_table("-"))


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="Is a directory"):
        read_table(tmp_path)


def test_parquet(tmp_path):
    frame = pl.DataFrame(ROWS, schema=NAMES, orient="row").with_columns(
        pl.col("count").cast(pl.String), day=datetime.date(2024, 1, 31), tags=pl.lit([1, 2])
    )
    frame.write_parquet(tmp_path / "t.bin")
    assert_clean(read_table(tmp_path / "t.bin"))


def write_workbook(path, rows):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write(0, 0, "Nothing to fit here")
        sheet = book.add_worksheet("Trials")
        sheet.write(1, 1, "A title")
        sheet.write_row(3, 1, [*NAMES, "day"])
        date = book.add_format({"num_format": "yyyy-mm-dd"})
        for line, row in enumerate(rows, 4):
            sheet.write_row(line, 1, row)
            sheet.write_datetime(line, 4, datetime.date(2024, 1, line), date)
        book.add_worksheet("Exact").write_column(0, 0, ["x", 1.234567890123e-12, 0.1234567890123])
    return path


def test_spreadsheet(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", ROWS)
    assert_clean(read_table(path))
    exact = read_table(path, ReadOptions(sheet="Exact"))
    assert contents(exact) == {"x": [1.234567890123e-12, 0.1234567890123]}
    with pytest.raises(InputError, match="Notes, Trials, Exact"):
        read_table(path, ReadOptions(sheet="Other"))


def test_a_spreadsheet_may_mix_numbers_with_typed_decimal_commas(tmp_path):
    rows = [["1,25", "1.200", -2.5], [0.5, 35000, 1.418], ROWS[2], ["1.234,5", 4, "70,48"]]
    assert_clean(read_table(write_workbook(tmp_path / "t.xlsx", rows)))


def test_a_word_in_a_spreadsheet_is_named_with_its_row(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", [*ROWS, [1, "oops", 2]])
    with pytest.raises(InputError, match="line 9: column 'count' holds 'oops'"):
        select(read_table(path))


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        hidden, shown = book.add_worksheet("Old"), book.add_worksheet("New")
        hidden.write_column(0, 0, ["x", 1])
        shown.write_column(0, 0, ["x", 2])
        shown.activate()
        hidden.hide()
    assert contents(read_table(path)) == {"x": [2]}
    assert contents(read_table(path, ReadOptions(sheet="Old"))) == {"x": [1]}


def test_a_vast_sheet_is_refused_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", '<dimension ref="A1:ZZ1048576"/>')
    with pytest.raises(InputError, match="the limit is"):
        read_table(tmp_path / "t.xlsx")
