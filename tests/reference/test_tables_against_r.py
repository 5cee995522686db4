import gzip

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
        frame <- function(...) structure(list(...), class = "data.frame", row.names = c(NA, -4L))
        haven <- function(x, ...) structure(x, ..., class = c("haven_labelled", "vctrs_vctr", typeof(x)))
        saveRDS(frame(
          age = haven(c(10, 20, 30, 999), na_values = 999, labels = c(refused = 999)),
          sex = haven(c(2L, 1L, -9L, -1L), na_range = c(-Inf, -1), labels = c(female = 1L, male = 2L)),
          town = haven(c("b", "y", "?", "b"), na_values = "?", labels = c(Bath = "b", York = "y")),
          why = haven(c(1, 8, 9, 1), labels = c(cost = 1, other = 8, other = 9))), "haven.rds")
        bit64 <- function(...) structure(
          readBin(writeBin(c(...), raw(), endian = "big"), "double", 4, endian = "big"), class = "integer64")
        saveRDS(frame(n = bit64(0L, 1L, 0L, 2L, -1L, -3L, NA, 0L),
          id = bit64(2097152L, 1L, 2097152L, 0L, 0L, 1L, NA, 0L)), "bit64.rds")
        local <- as.POSIXct(c("2026-02-01", "2026-02-02", "2026-07-01", NA), tz = "Australia/Melbourne")
        saveRDS(frame(ct = local, lt = as.POSIXlt(local), unknown = structure(local, tzone = ""),
          took = as.difftime(c(25, 1, 2, NA), units = "hours")), "times.rds")
        saveRDS(frame(a = 1:4, a = 5:8), "repeated.rds")
        saveRDS(cbind(a = 1:4, a = 5:8), "repeated_matrix.rds")
        saveRDS(table(mtcars$cyl, mtcars$am), "counts.rds")
        f <- compiler::cmpfun(function(x) for (i in x) print(i)); g <- glm(am ~ wt, binomial, mtcars)
        bytes <- as.raw(1:3); m <- mean; s4 <- getClass("numeric"); stats <- as.environment("package:stats")
        suppressWarnings(save(f, g, bytes, m, s4, stats, d, file = "workspace.RData"))
        save(g, d, file = "ascii.RData", ascii = TRUE)
        saveRDS(structure(list(x = 1:2e9), class = "data.frame", row.names = c(NA, -2000000000L)), "huge.rds")
    """)
    return folder


@pytest.fixture
def read(saved, monkeypatch):
    monkeypatch.setattr("lineuplab.tables.formats.run_capped", lambda job, **limits: job())
    return lambda name, **options: read_table(saved / name, options=ReadOptions(**options))


@pytest.mark.parametrize("name", ["d.rds", "xz.rds", "a.rds", "tibble.rds", "d.rda", "workspace.RData"])
def test_every_type_of_column(read, name):
    table = read(name)
    day, time = pd.Timestamp(2026, 1, 31), pd.Timestamp(2026, 1, 31, 10, 20, 30)
    assert table.frame.iloc[0].tolist() == ["low", "Zoë", 1.5, 1, "TRUE", day, time]
    assert [column.missing for column in table.columns] == [1] * 7
    assert table.columns[0].levels == ("low", "high")


def cells(table):
    return table.frame.astype(object).where(table.frame.notna(), None).to_dict("list")


def test_what_haven_declares(read):
    assert cells(read("haven.rds")) == {
        "age": [10, 20, 30, None],
        "sex": ["male", "female", None, None],
        "town": ["Bath", "York", None, "Bath"],
        "why": ["cost", "other (8)", "other (9)", "cost"],
    }


def test_integers_of_64_bits(read):
    assert cells(read("bit64.rds")) == {"n": [1, 2, -3, None], "id": [str(2**53 + 1), str(2**53), "1", None]}


def test_dates_keep_their_day_and_durations_their_unit(read):
    table = read("times.rds")
    days = [*pd.to_datetime(["2026-02-01", "2026-02-02", "2026-07-01"]), None]
    assert [cells(table)[name] for name in ("ct", "lt", "took")] == [days, days, [25, 1, 2, None]]
    assert table.columns[3].unit == "hours"
    assert 'In "unknown", the times are in UTC' in table.reading.notes[1]


def test_no_column_vanishes(read):
    for name in ("repeated.rds", "repeated_matrix.rds"):
        assert cells(read(name)) == {"a": [1, 2, 3, 4], "a (2)": [5, 6, 7, 8]}
    assert cells(read("counts.rds")) == {"row": [4, 6, 8], "0": [3, 4, 12], "1": [8, 3, 2]}


def test_a_workspace_that_cannot_be_read_says_what_to_do(read, saved):
    with pytest.raises(InputError, match=r"cannot be read\. Save the data frame alone, with saveRDS"):
        read("ascii.RData")
    (saved / "cut.RData").write_bytes(gzip.decompress((saved / "workspace.RData").read_bytes())[:-100])
    with pytest.raises(InputError, match='damaged, or the object "d" cannot be read'):
        read("cut.RData")


def test_the_choice_of_data_frame(read):
    with pytest.raises(AmbiguityError, match=r"\bd; .*mtcars"):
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
