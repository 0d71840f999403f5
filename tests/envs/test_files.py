"""Tables in text files, as people save them."""

import bz2
import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from sparse_bandit_envs import InputError
from sparse_bandit_envs.data import files
from support import make, played_table, saved

CLEAN = "age,colour,dose,label\n31,red,1.5,yes\n45,blue,0.25,no\n52,red,2.75,no\n28,dark green,1.5,yes\n"
HEADER, _, BODY = CLEAN.partition("\n")
NUMBERED = [f"{i + 1},{line}\n" for i, line in enumerate(BODY.splitlines())]
SAVED_AS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.replace("red", "rôt €").encode("cp1252"),
    "minus sign": CLEAN.replace("0.25", "25e−2"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": "Trial results\n\n" + CLEAN,
    "padded title": "Trial results,,,\n,,,\n" + CLEAN,
    "title with a comma": "Results, 2024 trial\n" + CLEAN.replace(",", ";"),
    "export details": "Exported,2024-01-31\nRows,4\n\n" + CLEAN,
    "comments": "# a, b\n# c\n" + CLEAN.replace("52,", "# second batch\n52,"),
    "group names": "patient,,treatment,treatment\n" + CLEAN,
    "units": f"{HEADER}\nyears,,mg,\n{BODY}",
    "repeated header": CLEAN.replace("52,", f"{HEADER}\n52,"),
    "totals": CLEAN + "Total,,6,\n",
    "Ctrl-Z": CLEAN + "\x1a",
    "Ctrl-Z in the last cell": CLEAN.rstrip() + "\x1a",
    "footnote": CLEAN + "\nSource: the 2024 trial\n",
    "padded footnote": CLEAN + "Source: the 2024 trial,,,\n",
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "letter case": CLEAN.replace("label", "Label").replace("52,red", "52,RED").replace("0.25,no", "0.25,No"),
    "full stop": CLEAN.replace("0.25,no", "0.25,no."),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "line break in a cell": CLEAN.replace("dark green", '"dark\n\ngreen"').replace("52,", "\n52,"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "empty margin": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "row labels": "".join([f",{HEADER}\n", *NUMBERED]),
    "named row labels": "".join([f"PatientId,{HEADER}\n", *NUMBERED]),
    "row labels saved twice": "".join([f"Unnamed: 0,{HEADER}\n", *NUMBERED]),
    "R's short header": "".join([f"{HEADER}\n", *NUMBERED]),
    "R's spaces": "".join([f"{HEADER}\n", *NUMBERED]).replace(",", " ").replace("dark green", '"dark green"'),
    "semicolon in a heading and its cells": "".join(
        "{},{};x,{},{}\n".format(*line.split(",")) for line in CLEAN.splitlines()
    ),
    "bar in a heading and its cells": "".join(
        "{},{}|x,{},{}\n".format(*line.split(",")) for line in CLEAN.splitlines()
    ),
    "comma in headings and cells": CLEAN.replace(",", ";").replace(".", ",").replace("dose", "dose, mg"),
    "unlabelled rows": CLEAN + "".join(f"99,pink,9,{gap}\n" for gap in ["", "NA", "nan", "?", "N/a"]),
}


def episode(tmp_path, text, **arguments):
    return played_table(saved(tmp_path, text), **{"label": "label"} | arguments)


def test_numbers_are_scaled_and_text_is_encoded(tmp_path):
    # The youngest row: age (28 − 39)/13; not blue, dark green, not red; the mean dose; 1; class "yes".
    assert episode(tmp_path, CLEAN)[0] == pytest.approx([-11 / 13, -1 / 3, 1, -1, 0, 1, 1])


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_as_people_save_it_gives_the_clean_result(tmp_path, form):
    assert episode(tmp_path, SAVED_AS[form]) == episode(tmp_path, CLEAN)


def test_the_label_is_last_by_default_and_the_header_is_optional(tmp_path):
    assert episode(tmp_path, BODY, header=False, label=None) == episode(tmp_path, CLEAN)
    assert len(episode(tmp_path, CLEAN, drop=["colour"])[0]) == 4


def test_the_last_column_may_have_no_name(tmp_path):
    assert episode(tmp_path, CLEAN.replace("label", ""), label=None) == episode(tmp_path, CLEAN)


def test_a_first_row_that_ends_in_gaps_is_no_title(tmp_path):
    assert len(episode(tmp_path, "a,,\nb,1.5,2\na,2.5,7\n", header=False, label=0)) == 3


def test_columns_are_numbered_without_the_row_labels(tmp_path):
    expected = episode(tmp_path, CLEAN, drop="age")
    assert episode(tmp_path, SAVED_AS["row labels"], drop=0, label=3) == expected


@pytest.mark.parametrize(
    ("separator", "cells", "arguments", "values"),
    [
        (",", ['"2,384.32"', "7", "0.5"], {}, [2384.32, 7, 0.5]),
        (";", ["2.384,32", "7", "1.000"], {}, [2384.32, 7, 1000]),
        (";", ["2 384,32", "1\xa0000", "-,5"], {}, [2384.32, 1000, -0.5]),
        (";", ["2'384.32", "7", "0"], {}, [2384.32, 7, 0]),
        (",", ['"1,5"', "7", '"2,25"'], {}, [1.5, 7, 2.25]),
        (",", ['"$1,200.50"', "$7", "-$3"], {}, [1200.5, 7, -3]),
        (",", ["5%", "0.2", "100%"], {}, [0.05, 0.2, 1]),
        (",", ["2.201", "7", "950"], {}, [2.201, 7, 950]),
        ("\t", ["2.201", "7.000", "9.500"], {}, [2.201, 7, 9.5]),
        (";", ["2.201", "7.000", "9.500"], {}, [2.201, 7, 9.5]),
        (";", ["2.201", "7", "0.950"], {}, [2.201, 7, 0.95]),
        (";", ["2.201", "7", "950"], {"decimal": ","}, [2201, 7, 950]),
        (";", ["2.201", "7", "950"], {"decimal": "."}, [2.201, 7, 950]),
        (";", ["2.201", *["7"] * 400, "1,5"], {}, [2201, *[7] * 400, 1.5]),
    ],
)
def test_numbers_are_read_as_they_were_meant(tmp_path, separator, cells, arguments, values):
    text = f"x{separator}label\n" + "".join(f"{cell}{separator}{i % 2}\n" for i, cell in enumerate(cells))
    expected = played_table((np.array(values)[:, None], np.arange(len(values)) % 2))
    assert episode(tmp_path, text, **arguments) == expected


@pytest.mark.parametrize("more", ["", '3.5,"1,2",a\n'])
def test_a_list_in_one_cell_does_not_change_the_decimal_mark(tmp_path, more):
    text = 'size,tags,y\n1.5,"3,4",a\n2.5,red,b\n' + more
    plain = text.replace('"3,4"', "c3").replace('"1,2"', "c1")
    assert episode(tmp_path, text, label="y") == episode(tmp_path, plain, label="y")


@pytest.mark.parametrize(
    ("text", "arguments", "message", "settled", "shape"),
    [
        (BODY, {}, "header=False", {"header": False}, (4, 7)),
        ("a,x,yes\nb,y,no\na,y,yes\nb,x,no\n", {}, "header=False", {"header": False}, (4, 6)),
        (
            "a,5+,yes\nb,2,no\na,5+,no\nb,3,yes\na,2,no\nb,3,no\nb,2,no\na,3,no\n",
            {},
            "header=False",
            {"header": False},
            (8, 7),
        ),
        ("0,1,yes\n1,0,no\n1,1,yes\n", {}, "header=False", {"header": False}, (3, 4)),
        ("0,1,2\n1,0,0\n1,1,2\n", {}, "header=False", {"header": False}, (3, 4)),
        ("2019,2020,y\n1,0,a\n1,2,b\n", {}, "header=True", {"header": True}, (2, 4)),
        (CLEAN, {"header": False, "label": 2}, "line 1.*header=True", {"header": True}, (4, 8)),
        ("a;y\n1,234;0\n2,500;1\n", {}, "line 2.*decimals or thousands", {"decimal": ","}, (2, 3)),
        ("a;y\n12;0\n2.201;1\n950;0\n", {}, "line 3.*'2.201'.*decimal=", {"decimal": ","}, (3, 3)),
        ("a\tb\ty\n1.500\t12\t0\n2.500\t2.201\t1\n", {}, "'2.201'.*decimal=", {"decimal": ","}, (2, 4)),
        ("a\ty\n12\t0\n2.201\t1\n950\t0\n", {}, "line 3.*'2.201'.*decimal=", {"decimal": "."}, (3, 3)),
        ("a,b,c;y\n1,p,q;0\n2,r,s;1\n", {}, "separator=';' or", {"separator": ";"}, (2, 4)),
        (CLEAN.replace("45", "4x5"), {}, "line 3.*'4x5' is not.*missing=", {"missing": "4X5"}, (4, 8)),
        (CLEAN.replace("45", "4x5"), {}, r"categorical=\['age'\]", {"categorical": "age"}, (4, 10)),
        (CLEAN.replace("45", "-inf"), {}, "line 3.*infinite", {"missing": ["-inf"]}, (4, 8)),
        (CLEAN.replace("red", "ред").encode("utf-16-le"), {}, "encoding=", {"encoding": "utf-16-le"}, (4, 7)),
        ("label,a,smokes\nx,1,0\ny,2,1\n", {}, "ends in 'smokes'.*label=", {"label": "label"}, (2, 4)),
    ],
)
def test_a_doubt_is_refused_with_the_argument_that_settles_it(
    tmp_path, text, arguments, message, settled, shape
):
    path = saved(tmp_path, text)
    with pytest.raises(InputError, match=message):
        played_table(path, **arguments)
    assert np.shape(played_table(path, **arguments | settled)) == shape


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (CLEAN, {"label": "lable"}, "Did you mean 'label'"),
        (CLEAN, {"horizon": 5}, "has 4 rows"),
        (CLEAN, {"header": "yes"}, "header must be true or false"),
        (CLEAN, {"separator": "::"}, "one ASCII character"),
        (CLEAN, {"encoding": "klingon"}, "Unknown encoding"),
        (CLEAN + "1,red,2,no,7\n", {}, "line 6: 5 cells"),
        (CLEAN + "1,red\n", {}, "line 6: 2 cells"),
        (CLEAN.replace("45,blue,0.25,no", "\nPart two"), {}, "line 4: 1 cells"),
        (CLEAN.replace("0.25,no", '0.25,"no'), {}, "line 3: a quotation mark"),
        (CLEAN.replace(",no", ',"no'), {}, "line 3: a quotation mark"),
        (CLEAN + '1,red,2,"no\n', {}, "line 6: a quotation mark"),
        (CLEAN + '1,red,2,"no', {}, "EOF inside string"),
        (CLEAN.replace("0.25", "#DIV/0!"), {}, "line 3, column 'dose': '#DIV/0!'"),
        (CLEAN.replace("1.5", "$1.5").replace("0.25", "€0.25"), {}, r"mixes \$ and €"),
        (CLEAN.replace("yes", "no"), {}, "1 distinct"),
        ("x,label\nunknown,c\n1,a\n2,b\n3,a\n", {}, "line 2.*'unknown' is not"),
        ("x,label\n" + "".join(f"7{i}.5 kg,{i % 2}\n" for i in range(10)), {}, "with a unit"),
        ("label\na\nb\n", {}, "no column to use as a feature"),
        ('[{"age": 31, "label": "yes"}]', {}, "JSON"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], {}, "Cannot read.*save it again"),
        (HEADER, {}, "no rows"),
        ("", {}, "no rows"),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(tmp_path, text, arguments, message):
    with pytest.raises(InputError, match=message):
        episode(tmp_path, text, **arguments)


def test_pandas_default_names_are_a_header_above_fractions(tmp_path):
    frame = pd.DataFrame([[0.5, 1.5, 0], [0.25, 3.0, 1], [2.0, 0.0, 1]])
    assert played_table(saved(tmp_path, frame.to_csv(index=False))) == played_table(frame)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_letter_far_into_the_file_is_read_in_its_encoding(tmp_path, encoding):
    text = "x,label\n" + f"1.{'0' * 100},plain\n" * 3000 + "2,España\n"
    env = make("Dataset", data=saved(tmp_path, text.encode(encoding)))
    assert env.classes.tolist() == ["españa", "plain"]


def test_a_word_far_into_a_long_file_is_found_on_its_line(tmp_path):
    text = "a,b,label\n\n" + "1.5,2,x\n2.5,3,y\n" * 30_000 + "\n1,two,x\n"
    with pytest.raises(InputError, match="line 60004, column 'b': 'two'"):
        make("Dataset", data=saved(tmp_path, text))


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress])
def test_the_limit_on_size_counts_unpacked_bytes(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(files, "MAX_BYTES", 10**6)
    with pytest.raises(InputError, match="limit of 1 MB"):
        make("Dataset", data=saved(tmp_path, pack(b"1,2\n" * 260_000)))


def test_reading_takes_under_three_times_the_memory_of_the_result(tmp_path):
    rows = np.random.default_rng(0).normal(size=(100, 100)).tolist()
    body = "".join(f"{','.join(map(str, row))},{'ab'[i % 2]}\n" for i, row in enumerate(rows))
    path = saved(tmp_path, body * 50)
    make("Dataset", data=saved(tmp_path, CLEAN, "warm-up.csv"))
    tracemalloc.start()
    make("Dataset", data=path, header=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * 8 * 5000 * 101


@pytest.mark.parametrize("separator", [" ", ","])
def test_the_header_of_savetxt_names_the_columns(tmp_path, separator):
    table = np.array([[0, 0.5, 2.5], [1, 0.25, 3], [1, 2, 0]])
    np.savetxt(tmp_path / "t.txt", table, delimiter=separator, header=separator.join("yab"))
    for header in (None, True):
        assert played_table(tmp_path / "t.txt", label="y", header=header) == played_table(table, label=0)
