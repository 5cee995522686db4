import pandas as pd
import pytest

from lineuplab.errors import InputError
from lineuplab.tables import AmbiguityError, ReadOptions, read_table


@pytest.fixture(scope="module")
def saved(run_r, tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    run_r(f"""
        setwd("{folder.as_posix()}")
        d <- data.frame(
          dose = factor(c("low", "high", NA), c("low", "high")), name = c("Zo\\u00eb", NA, "Al"),
          x = c(1.5, NA, -2), n = c(1L, NA, 3L), ok = c(TRUE, NA, FALSE),
          day = as.Date(c("2026-01-31", NA, "1960-02-01")),
          time = as.POSIXct(c("2026-01-31 10:20:30", NA, "2026-02-01 00:00:01"), tz = "UTC"))
        saveRDS(d, "d.rds"); saveRDS(d, "xz.rds", compress = "xz", version = 2)
        saveRDS(d, "a.rds", ascii = TRUE)
        saveRDS(structure(d, class = c("tbl_df", "tbl", "data.frame")), "tibble.rds")
        save(d, file = "d.rda", compress = "bzip2")
        fit <- lm(mpg ~ wt, mtcars); save(d, mtcars, fit, file = "two.rda")
        write.csv(iris, "iris.csv"); write.csv2(iris, "iris2.csv"); write.table(iris, "iris.txt")
        write.table(iris, "iris.tsv", sep = "\\t", quote = FALSE); saveRDS(iris, "iris.rds")
        saveRDS(matrix(1:6, 2, dimnames = list(NULL, c("a", "b", "c"))), "matrix.rds")
        saveRDS(1:3, "vector.rds")
        saveRDS(structure(list(x = 1:2e9), class = "data.frame", row.names = c(NA, -2000000000L)), "huge.rds")
    """)
    return folder


@pytest.fixture
def read(saved, monkeypatch):
    monkeypatch.setattr("lineuplab.tables.formats.run_capped", lambda job, **limits: job())
    return lambda name, **options: read_table(saved / name, options=ReadOptions(**options))


@pytest.mark.parametrize("name", ["d.rds", "xz.rds", "a.rds", "tibble.rds", "d.rda"])
def test_every_type_of_column(read, name):
    table = read(name)
    day, time = pd.Timestamp(2026, 1, 31), pd.Timestamp(2026, 1, 31, 10, 20, 30)
    assert table.frame.iloc[0].tolist() == ["low", "Zoë", 1.5, 1, "TRUE", day, time]
    assert [column.missing for column in table.columns] == [1] * 7
    assert table.columns[0].levels == ("low", "high")


def test_the_choice_of_data_frame(read):
    with pytest.raises(AmbiguityError, match=r"--sheet d .*--sheet mtcars"):
        read("two.rda")
    cars = read("two.rda", sheet="mtcars").frame
    assert (cars["row name"][0], cars["mpg"].mean()) == ("Mazda RX4", pytest.approx(20.090625))


@pytest.mark.parametrize("name", ["iris.csv", "iris2.csv", "iris.txt", "iris.tsv"])
def test_what_r_writes_as_text(read, name):
    pd.testing.assert_frame_equal(read(name).frame, read("iris.rds").frame)


def test_a_matrix_is_a_table_and_a_vector_is_not(read):
    assert read("matrix.rds").frame.to_dict("list") == {"a": [1, 2], "b": [3, 4], "c": [5, 6]}
    with pytest.raises(InputError, match="no data frame or matrix"):
        read("vector.rds")


def test_a_tiny_file_of_two_billion_rows_is_refused(saved):
    with pytest.raises(InputError, match="expands to more than the limit"):
        read_table(saved / "huge.rds")


def test_the_reference_data_against_pandas(reference_data):
    paths = list(reference_data.glob("*.csv"))
    assert paths
    for path in paths:
        expected = pd.read_csv(path).select_dtypes("number")
        frame = read_table(path, strict=False).select(expected)
        pd.testing.assert_frame_equal(frame, expected, check_dtype=False, check_exact=True)
