"""Parquet, xlsx and gzip give what the same table gives as plain CSV."""

import gzip
import json
import zipfile
from datetime import datetime

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import regr
from regr.data import InputWarning, JsonLines, Tabular
from regr.data.exchange import read_samples
from regr.data.keys import Keys
from regr.data.opening import open_table
from regr.data.writing import write_table
from regr.errors import InputError
from regr.rules.files import open_examples
from regr.storage import compression
from regr.tables import check_table, decode_table

SUFFIXES = [".parquet", ".xlsx", ".csv.gz", ".tsv.gz", ".jsonl.gz"]
SCORES = [["id", "dog", "cat"], ["007", 0.9, 0.6], ['a;"b"', 0.25, 1]]


def saved(path, rows):
    """Write a table without regr, where a library of the format's own can."""
    if path.suffix == ".parquet":
        pq.write_table(pa.table(list(map(list, zip(*rows[1:], strict=True))), names=rows[0]), path)
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    elif path.suffix == ".gz":
        path.write_bytes(gzip.compress(saved(path.with_suffix(""), rows).read_bytes()))
    else:
        write_table(path, rows[0], rows[1:])
    return path


@pytest.fixture
def graph():
    dog, cat = map(regr.Concept, ["dog", "cat"])
    dog.not_a(cat)
    return dog.graph


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_scores_samples_and_examples(tmp_path, graph, suffix):
    path = saved(tmp_path / f"scores{suffix}", SCORES)
    decode_table(graph, path, output=tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == {
        "id": ["007", 'a;"b"'],
        "dog": [True, False],
        "cat": [False, True],
    }
    decode_table(graph, path, output=tmp_path / "out.csv")
    assert str(check_table(graph, tmp_path / "out.parquet")) == str(check_table(graph, tmp_path / "out.csv"))
    rows = [["name", "size"], ["Rex", 1.5], ["Tom", None]]
    path = saved(tmp_path / f"pets{suffix}", rows)
    assert read_samples(path, Tabular(), Keys()) == [{"name": "Rex", "size": 1.5}, {"name": "Tom", "size": None}]
    assert open_examples(path).block.texts(0) == ["Rex", "Tom"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_facts(tmp_path, graph, suffix):
    rows = [["subject", "predicate", "object", "score"], ["a", "type", "dog", 0.9], ["a", "type", "cat", 0.6]]
    regr.decode_facts(graph, saved(tmp_path / f"facts{suffix}", rows)).write(tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["holds"].to_pylist() == [True, False]


@pytest.mark.parametrize(
    ("name", "text"), [("a.conll", "Ulm\tB-LOC\n"), ("a.arff", "@attribute a real\n@data\n1\n"), ("a.txt", "Hi you\n")]
)
def test_gzip_around_any_text(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(text.encode()))
    plain, compressed = (read_samples(tmp_path / each, JsonLines(), Keys()) for each in (name, f"{name}.gz"))
    assert plain and compressed == plain


def test_the_types_of_parquet(tmp_path):
    columns = {
        "__index_level_0__": [4, 9],
        "kind": pa.array(["'=a", None]).dictionary_encode(),
        "labels": [["a", "b"], []],
        "p": [{"dog": 0.5}, None],
        "single": pa.array([0.9, 1], pa.float32()),
        "none": [None, None],
        "level": pa.array([3, 3]).dictionary_encode(),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    table = open_table(tmp_path / "a.parquet")
    assert table.names == ["", "kind", "labels", "dog", "single", "none", "level"]
    assert [row for _, row in table.rows()] == [
        ("4", "'=a", '["a", "b"]', "0.5", "0.9", "", "3"),
        ("9", "", "[]", "", "1", "", "3"),
    ]


@pytest.mark.parametrize(
    "index",
    [
        *(pd.Index(["b", "a"]), pd.Index([7, 3]), pd.Index(["b", "a"], name="id")),
        *(pd.RangeIndex(5, 7), pd.RangeIndex(2, name="id"), pd.RangeIndex(20, 0, -10, name="id")),
    ],
)
def test_the_index_of_pandas_names_the_rows(tmp_path, graph, index):
    pd.DataFrame({"dog": [0.9, 0.2]}, index).to_parquet(tmp_path / "a.parquet", row_group_size=1)
    decode_table(graph, tmp_path / "a.parquet", output=tmp_path / "out.parquet")
    labels = pq.read_table(tmp_path / "out.parquet").to_pydict()
    assert labels == {"id": list(map(str, index)), "dog": [True, False]}


def test_an_index_that_says_nothing_is_no_column(tmp_path):
    pd.DataFrame({"dog": [0.9, 0.2]}).to_parquet(tmp_path / "counting.parquet")
    whole = pa.Table.from_pandas(pd.DataFrame({"dog": [0.9, 0.2]}, pd.RangeIndex(2, name="id")))
    pq.write_table(whole.slice(1), tmp_path / "outdated.parquet")
    pq.write_table(whole.replace_schema_metadata({"pandas": "[{"}), tmp_path / "damaged.parquet")
    assert [open_table(path).names for path in tmp_path.iterdir()] == [["dog"]] * 3


def test_bytes_and_extension_types_are_text(tmp_path):
    columns = {"hash": [b"\xffa"], "fixed": pa.array([b"\xff"], pa.binary(1))}
    columns["tensor"] = pa.ExtensionArray.from_storage(
        pa.fixed_shape_tensor(pa.int8(), [2]), pa.array([[1, 2]], pa.list_(pa.int8(), 2))
    )
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert list(open_table(tmp_path / "a.parquet").rows()) == [(2, (r"\xffa", r"\xff", "[1, 2]"))]


@pytest.mark.skipif(not hasattr(pa, "uuid"), reason="Arrow has the type from version 18 on")
def test_a_uuid_has_its_usual_form(tmp_path):
    pq.write_table(pa.table({"id": pa.array([bytes(range(16))], pa.uuid())}), tmp_path / "a.parquet")
    assert open_table(tmp_path / "a.parquet").first.texts(0) == ["00010203-0405-0607-0809-0a0b0c0d0e0f"]


@pytest.mark.parametrize("suffix", SUFFIXES[:2])
def test_the_columns_are_the_files_own_whatever_the_cells_hold(tmp_path, suffix):
    table = open_table(saved(tmp_path / f"a{suffix}", [["id", "a;b;c"], [1, "x;y;z"]]))
    assert (table.names, list(table.rows())) == (["id", "a;b;c"], [(2, ("1", "x;y;z"))])


def test_a_folder_of_parts_is_refused_with_the_way_out(tmp_path):
    (tmp_path / "a.parquet").mkdir()
    with pytest.raises(InputError, match="Join its parts"):
        open_table(tmp_path / "a.parquet")


def test_tabular_writes_parquet(tmp_path):
    Tabular().write(tmp_path / "a.parquet", [{"size": 1.5}])
    assert pq.read_table(tmp_path / "a.parquet").to_pylist() == [{"size": 1.5}]


def test_a_date_in_a_sample_is_written_as_text(tmp_path):
    for name in ("a.csv", "a.jsonl"):
        write_table(tmp_path / name, ["at", "tags"], [[pd.Timestamp("2020-01-02 03:04"), {"b", "a"}]])
    written = {"at": "2020-01-02 03:04:00", "tags": ["a", "b"]}
    assert Tabular().read(tmp_path / "a.csv") == [written] == [json.loads((tmp_path / "a.jsonl").read_text())]


def with_sheet_data(path, cells, after=""):
    """Save a workbook whose second row has the id 1 and then these cells of XML."""
    with zipfile.ZipFile(saved(path, [["id", "dog"]])) as book:
        parts = {name: book.read(name).decode() for name in book.namelist()}
    row = f'<row r="2"><c r="A2"><v>1</v></c>{cells}</row></sheetData>'
    with zipfile.ZipFile(path, "w") as book:
        for name, xml in parts.items():
            book.writestr(name, xml.replace("</sheetData>", row).replace("</worksheet>", f"{after}</worksheet>"))
    return path


@pytest.mark.parametrize(
    ("xml", "value"),
    [
        ('<c r="B2" s="0"><f>1/2</f><v>0.5</v></c>', "0.5"),
        ('<c r="B2" s="0" t="str"><f>""</f><v></v></c>', ""),
        ('<c r="B2" t="str"><f t="shared" si="0"/><v/></c>', ""),
        ('<c r="B2" t="inlineStr"><is><t>a_x000D_\nb</t></is></c>', "a\nb"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_cells_as_excel_saves_them(tmp_path, xml, value):
    drop_down_list = '<extLst><ext uri="{CCE6A557-97BC-4b89-ADB6-D9C93CAAB3DF}"/></extLst>'
    assert list(open_table(with_sheet_data(tmp_path / "a.xlsx", xml, drop_down_list)).rows()) == [(2, ("1", value))]


def test_a_formula_without_a_value_is_no_empty_cell(tmp_path):
    by_openpyxl = saved(tmp_path / "a.xlsx", [["id", "dog"], [1, "=1/2"]])
    for path in (by_openpyxl, with_sheet_data(tmp_path / "b.xlsx", '<c r="B2" t="str"><f>1/2</f></c>')):
        with pytest.raises(InputError, match="formula in B2 has no saved value"):
            open_table(path)


@pytest.mark.filterwarnings("ignore::regr.data.InputWarning")
def test_the_margins_of_a_sheet(tmp_path, graph):
    pd.DataFrame({"dog": [0.9, 0.2]}, ["a", "b"]).to_excel(tmp_path / "a.xlsx", startrow=1, startcol=1)
    decode_table(graph, tmp_path / "a.xlsx", output=tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["id"].to_pylist() == ["a", "b"]
    with pytest.raises(InputError, match="Name each column that has a value"):
        open_table(saved(tmp_path / "b.xlsx", [*SCORES, ["c", 1, 0, None, "check this"]]))


def test_a_workbook_as_people_keep_it(tmp_path):
    rows = [["My pets"], [], ["id", "born", "tame"], ["Rex", datetime(2020, 1, 2), True], [], ["Tom", "unknown"]]
    book = openpyxl.load_workbook(saved(tmp_path / "a.xlsx", rows))
    book.create_sheet("notes")
    book.save(tmp_path / "a.xlsx")
    with pytest.warns(InputWarning, match="Only the first sheet"):
        table = open_table(tmp_path / "a.xlsx")
    assert list(table.rows()) == [(4, ("Rex", "2020-01-02", "true")), (6, ("Tom", "unknown", ""))]


@pytest.mark.parametrize("suffix", SUFFIXES[:3])
def test_a_file_that_is_cut_short_or_expands_too_far_is_refused(tmp_path, monkeypatch, suffix):
    path = saved(tmp_path / f"a{suffix}", [["id", "text"], *[["a", "x" * 30_000]] * 300])
    assert len(list(open_table(path).rows())) == 300
    monkeypatch.setattr(compression, "FREE_BYTES", 100_000)
    with pytest.raises(InputError, match="expands to more than"):
        list(open_table(path).rows())
    monkeypatch.undo()
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"cut short|no whole"):
        list(open_table(path).rows())


def test_no_damaged_byte_in_the_footer_of_parquet_ends_the_process(tmp_path):
    pq.write_table(pa.table({"labels": [["x"], []]}), tmp_path / "a.parquet", store_schema=False)
    whole = (tmp_path / "a.parquet").read_bytes()
    refused = 0
    for place in range(len(whole)):
        path = tmp_path / f"{place}.parquet"
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 2]) + whole[place + 1 :])
        try:
            list(open_table(path).rows())
        except InputError:
            refused += 1
    assert refused > 20
