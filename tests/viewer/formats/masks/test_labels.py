"""ITK-SNAP label files."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from algorithms.errors import InputError
from viewer.formats.masks.labels import read_labels, write_labels_file
from viewer.formats.masks.layer import Label

SAMPLE = """####################
# IDX   -R-  -G-  -B-  -A--  VIS MSH  LABEL
####################
    0     0    0    0        0  0  0    "Clear Label"
    1   255    0    0        1  1  1    "Left kidney"
   12     0  128  255     0.50  1  0    "Lésion #2, 肝臓"
"""
EXPECTED = [Label("Left kidney", 1, "#ff0000"), Label("Lésion #2, 肝臓", 12, "#0080ff")]


def read(folder, text, encoding="utf-8"):
    (folder / "labels.txt").write_bytes(text.encode(encoding))
    return read_labels(folder / "labels.txt")


@pytest.mark.parametrize(
    "text",
    [
        SAMPLE,
        "\ufeff" + SAMPLE.replace("\n", "\r\n\r\n"),
        SAMPLE.replace("\n", "\r").rstrip(),
        SAMPLE.replace("0.50", "0,50").replace("  ", "\u00a0\t"),
        SAMPLE.replace(' "', " “").replace('"', "”"),
        "Labels of 2024\nIDX;R;G;B;A;VIS;MSH;LABEL\n1;255;0;0;1;1;1;Left kidney;\n"
        ";;;\n12;0;128;255;0,5;1;0;Lésion #2, 肝臓",
        '1,255,0,0,1,1,1,"""Left kidney"""\n12.0,0,128,255,0.5,1,0,"Lésion #2, 肝臓" # the second',
    ],
)
def test_the_ways_that_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SAMPLE + '3 255 0 "Too few"', "line 7: a label is seven numbers"),
        (SAMPLE + '3 300 0 0 1 1 1 "Too red"', "line 7: the colour holds 300"),
        (SAMPLE + '12 1 2 3 1 1 1 "Again"', "line 7: the value 12 was given to another label"),
        (SAMPLE + '3 1 2 3 1 1 1 "Cut of', "line 7: the name has no closing"),
        ('-1 1 2 3 1 1 1 "Negative"\n' + SAMPLE, "line 1"),
        ("Dear colleague,", "not an ITK-SNAP label file"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_another_encoding_is_refused_and_not_garbled(tmp_path):
    with pytest.raises(InputError, match="not UTF-8"):
        read(tmp_path, SAMPLE, "utf-16")


_NAMES = st.text(st.characters(exclude_categories=["Cc", "Cs", "Zl", "Zp"])).filter(
    lambda name: '""' not in name
)


@given(st.dictionaries(st.integers(1, 65535), st.tuples(_NAMES, st.binary(min_size=3, max_size=3))))
def test_labels_come_back(tmp_path_factory, described):
    labels = [Label(name, value, f"#{rgb.hex()}") for value, (name, rgb) in described.items()]
    path = tmp_path_factory.mktemp("labels") / "étiquettes 标签.txt"

    write_labels_file(path, labels)

    assert read_labels(path) == labels


def test_labels_that_share_a_value_are_not_written(tmp_path):
    with pytest.raises(InputError, match="a value of its own"):
        write_labels_file(tmp_path / "labels.txt", [Label("a", 1), Label("b", 1)])
