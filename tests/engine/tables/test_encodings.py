import struct

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineuplab.errors import InputError
from lineuplab.tables import AmbiguityError, ReadOptions, read_table


def table_of(*words, encoding):
    return "".join(
        f"{word};{size}\r\n" for word, size in zip(("x", *words), ("y", *range(9)), strict=False)
    ).encode(encoding)


def words_of(data, **options):
    return read_table(data, options=ReadOptions(**options)).frame["x"].tolist()


def choices_for(data):
    with pytest.raises(AmbiguityError) as caught:
        read_table(data)
    return {choice.options["encoding"]: choice.label for choice in caught.value.question.choices}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_is_read(encoding):
    table = read_table(table_of("Plzeň", "東京", encoding=encoding))
    assert table.frame["x"].tolist() == ["Plzeň", "東京"]
    assert table.reading.encoding in ("UTF-8", "UTF-16", "UTF-32")


@given(st.text("−–€°µ²±éßø中я😀№", min_size=1, max_size=3))
def test_utf8_is_never_taken_for_another_encoding(name):
    assert list(read_table(f"{name},y\n1.5,2\n".encode()).frame) == [name, "y"]


@pytest.mark.parametrize("word", ["Köln", "Größe", "Gießen", "café", "temp °C", "dose µg", "prix €", "don’t"])
def test_what_the_likely_code_pages_agree_on_is_read(word):
    table = read_table(table_of(word, "München", encoding="cp1252"))
    assert (table.frame["x"].tolist(), table.reading.notes) == ([word, "München"], ())


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *(("Plzeň", "cp1250"), ("año", "cp1252"), ("Rīga", "cp1257"), ("Iğdır", "cp1254")),
        *(
            ("Москва", "cp1251"),
            ("Αθήνα", "cp1253"),
            ("東京", "cp932"),
            ("北京", "gb18030"),
            ("서울", "cp949"),
        ),
        *(("Köln", "mac_roman"), ("España", "mac_roman"), ("Köln", "cp850"), ("café", "cp850")),
        ("Śląsk", "iso8859_2"),
    ],
)
def test_any_other_is_asked_about_with_a_word_in_each_reading(word, encoding):
    data = table_of("Bath", word, encoding=encoding)
    choices = choices_for(data)
    (right,) = [page for page, label in choices.items() if f'"{word}"' in label]
    assert words_of(data, encoding=right) == ["Bath", word]


def test_the_word_that_is_shown_is_one_in_doubt():
    data = "x;y\r\nKöln;1\r\n".encode("cp1250") + b"Bath;2\r\n" * 50_000 + "Plzeň;3\r\n".encode("cp1250")
    choices = choices_for(data)
    assert ("Plzeò" in choices["cp1252"], "Plzeň" in choices["cp1250"]) == (True, True)


def test_a_command_names_the_option():
    with pytest.raises(AmbiguityError) as caught:
        read_table(table_of("Plzeň", encoding="cp1250"))
    assert '--encoding cp1250 ("Plzeň" in Windows, Central European)' in caught.value.in_commands


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        (b"x\n\xf2", "klingon", 'no encoding "klingon"'),
        (b"x\n\xf2", "utf-8", 'not text in "utf-8"'),
        (b"\xef\xbb\xbfx\n\xf2", None, "not text in"),
        (b"ab\xf2\x81\0\0\x01\xfe", None, "not text"),
    ],
)
def test_refusals(data, encoding, message):
    with pytest.raises(InputError, match=message):
        words_of(data, encoding=encoding)


@pytest.mark.usefixtures("same_process")
class TestOtherFormats:
    @pytest.mark.parametrize("version", [114, 117])
    def test_old_stata(self, version, tmp_path):
        def saved(word, encoding):
            raw, path = word.encode(encoding).decode("latin-1"), tmp_path / "a.dta"
            frame = pd.DataFrame({"x": [raw], "labelled": pd.Categorical([raw])})
            frame.to_stata(path, version=version, write_index=False)
            return path

        assert words_of(saved("Köln", "cp1252")) == ["Köln"]
        assert words_of(saved("Plzeň", "utf-8")) == ["Plzeň"]
        czech = saved("Plzeň", "cp1250")
        assert "Plzeň" in choices_for(czech)["cp1250"]
        frame = read_table(czech, options=ReadOptions(encoding="cp1250")).frame
        assert frame.iloc[0].tolist() == ["Plzeň", "Plzeň"]

    def test_r_with_text_that_it_has_not_marked(self):
        def numbers(*values):
            return struct.pack(f">{len(values)}i", *values)

        def string(text):
            return numbers(9, len(text)) + text

        def attribute(name, text):
            return numbers(0x402, 1) + string(name) + numbers(16, 1) + string(text)

        column = numbers(0x313, 1, 16, 1) + string("Plzeň".encode("cp1250"))
        frame = column + attribute(b"names", b"x") + attribute(b"class", b"data.frame") + numbers(254)
        undeclared = b"X\n" + numbers(2, 0x30500, 0x20300) + frame
        assert "Plzeň" in choices_for(undeclared)["cp1250"]
        assert words_of(undeclared, encoding="cp1250") == ["Plzeň"]
        assert words_of(b"X\n" + numbers(3, 0x30600, 0x30500, 6) + b"CP1250" + frame) == ["Plzeň"]
