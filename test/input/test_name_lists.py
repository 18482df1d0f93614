"""A list of names gives the right names or a message, and never another list."""

import pytest

from sal_ros import InputError
from sal_ros.semantics.name_lists import read_names

TWO = ["red mug", "soda can"]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "names").write_bytes(text.encode())
        return read_names(tmp_path / "names")

    return read


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("red mug\nsoda can\n", TWO),
        ("\ufeffName\r\n\r\n red  mug \r\nsoda\u00a0can\r\nSODA CAN\r\n", TWO),
        ("red mug,\nsoda can,\n,\n", TWO),
        ("red mug, soda can", TWO),
        ('"red mug";"soda can";\r', TWO),
        ("id\tlabel\tnote\n1\tred mug\tchipped\n2\tsoda can\t\n", TWO),
        ('Our things\n\nname,note\nred mug,"two\nlines"\nsoda can\n,spare', TWO),
        ("kg;size;Name\n0,3;1,2,3;red mug\n0,4;4,5,6;soda can\n", TWO),
        ("Category,Name\nkitchen,red mug\ndrinks,soda can\n", TWO),
        ("Item,Name\nA-17,red mug\nB-4,soda can\n", TWO),
        ("class,label,name\n1,a,red mug\nclass,label,name\n2,b,soda can\n", TWO),
        ("mug\nbowl\nitem\ncan\n", ["mug", "bowl", "item", "can"]),
        ("mug\nlabel\ncan\n", ["mug", "label", "can"]),
        ("mug, bowl, item, can", ["mug", "bowl", "item", "can"]),
        ('#2 pencil\n12" ruler\n"bolt, M8"\n608', ["#2 pencil", '12" ruler', "bolt, M8", "608"]),
        ("杯子\uff0c碗\uff0c罐", ["杯子", "碗", "罐"]),
        ("カップ、ボウル", ["カップ", "ボウル"]),
        ("می\u200cز\n👩\u200d🔧", ["می\u200cز", "👩\u200d🔧"]),
    ],
)
def test_names_as_people_save_them(read, text, names):
    assert read(text) == names


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('mug\n"bowl\ncan\ncup\n', "line 2, is not valid CSV"),
        ('id;name\n1;"mug\n2;bowl\n', "line 2, is not valid CSV"),
        ('mug\n"bowl\nruler 12"\n', "line 2, .* check its quotes"),
        ("Category,Item\nkitchen,mug\n", "line 1, has several cells"),
        ("mug\nbolt, M8\n", "line 2, has several cells"),
        ("mug\nlabel, sticky\ncan\n", "line 2, has several cells"),
        ("name\nmug\nbolt, M8\n", "line 3, has several cells"),
        ("杯子\uff0c碗、罐", "mixes separators"),
        ("name,count\nbolt, M8,3\n", "line 2, does not have the heading's 2 cells"),
        ("count,name\nmug\n", "line 2, does not have the heading's 2 cells"),
        ("Our things\n\nname\nmug\n", "line 3, has the heading"),
        ("# the kitchen\nmug\n", "line 1, .* comments"),
        ("mug\n- bowl\n", "line 2, .* bullets"),
        ("To look for:\nmug\n", "line 1, .* captions"),
        ("['mug', 'bowl']", "brackets"),
        ("id,name\n", "has 0 names"),
        ("\n\n", "has 0 names"),
        pytest.param("x" * 201, "200 characters", id="long"),
        pytest.param("\n".join(f"a{n}" for n in range(2001)), "2001 names", id="many"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused_with_its_line(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text)
