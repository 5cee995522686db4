"""The zip, whose files are found by the names that people type."""

import io
import lzma
import os
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from pathlib import PurePosixPath

from lineuplab.errors import InputError
from lineuplab.images.limits import MAX_BYTES, MAX_FILES
from lineuplab.natural_order import natural_order
from lineuplab.tables.encodings import OF_ZIP_NAMES, decoded, encoding_of
from lineuplab.tables.formats import visible_files
from lineuplab.tables.questions import AmbiguityError, quoted

IMAGES = (".png", ".jpg", ".jpeg")
TABLES = (
    ".csv",
    ".tsv",
    ".txt",
    ".xlsx",
    ".xls",
    ".ods",
    ".rds",
    ".rda",
    ".rdata",
    ".parquet",
    ".sav",
    ".dta",
)
DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError, OSError, EOFError, ValueError)
UTF8_FLAG = 0x800


class Archive:
    def __init__(self, data: bytes, encoding: str | None = None) -> None:
        if data.count(b"PK\x01\x02") > 3 * MAX_FILES:  # before the listing is built, with room for folders
            raise InputError(f"The zip holds more than the limit of {MAX_FILES:,} files.")
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except DAMAGE:
            raise InputError("The file is not a zip, or is damaged. Put the images in a zip file.") from None
        entries = visible_files(self._zip)
        if len(entries) > MAX_FILES:
            raise InputError(f"The zip holds more than the limit of {MAX_FILES:,} files.")
        if sum(entry.file_size for entry in entries) > MAX_BYTES:
            raise InputError(
                f"The zip expands to more than the limit of {MAX_BYTES >> 20} MB. Split it in two."
            )
        encoding = encoding or _encoding_of_names(entries)
        self._entries = {_path_of(entry, encoding): entry for entry in entries}
        self.images = sorted(
            (path for path in self._entries if path.lower().endswith(IMAGES)), key=natural_order
        )
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._folders: dict[str, list[str]] = defaultdict(list)
        for path in self.images:
            self._folders[path.rpartition("/")[0]].append(path)
            for ending in (*_endings(path), *_endings(path.rpartition(".")[0])):
                self._by_ending[ending].append(path)
        for folder in self._folders:
            for ending in _endings(folder):
                self._by_ending[ending].append(folder)

    def read(self, path: str) -> bytes:
        try:
            with self._zip.open(self._entries[path]) as file:
                return file.read(self._entries[path].file_size + 1)
        except DAMAGE:
            raise InputError(f"{quoted(path)} is damaged in the zip, or protected by a password.") from None

    def key_path(self) -> str:
        tables = [path for path in self._entries if path.lower().endswith(TABLES)]
        found = (
            [path for path in tables if PurePosixPath(path).stem.lower() == "key"]
            or [path for path in tables if not path.lower().endswith(".txt")]
            or tables
        )
        if not found:
            raise InputError("The zip holds no key table. Add key.csv to it, or give the key beside it.")
        if len(found) > 1:
            raise InputError(
                f"The key could be {' or '.join(map(quoted, found[:5]))}. Name only one of them key."
            )
        return found[0]

    def find(self, name: str) -> list[str]:
        """The image so named, or the images in the folder so named.

        Case, the kind of slash, the extension, and leading folders that only one side has do not matter.
        """
        if name in self.images:
            return [name]
        for ending in _endings(name):
            if len(found := self._by_ending.get(ending, [])) > 1:
                raise InputError(f"{quoted(name)} could be {quoted(found[0])} or {quoted(found[1])}.")
            # Another folder's file of the same name is not the one that was meant.
            if found and (ending == _endings(name)[0] or not self._in_other_folder(name, found[0])):
                return self._folders.get(found[0], found)
        if not name.lower().endswith(IMAGES) and any(path.endswith(name) for path in self._entries):
            raise InputError(f"{quoted(name)} is not a PNG or JPEG file.")
        raise InputError(f"The zip has no image or folder {quoted(name)}.")

    def _in_other_folder(self, name: str, path: str) -> bool:
        siblings = {folder.rpartition("/")[2].casefold() for folder in self._folders}
        return (
            len(siblings) > 1 and _endings(name)[-2].split("/")[0] != ("/" + path).split("/")[-2].casefold()
        )


def _encoding_of_names(entries: list[zipfile.ZipInfo]) -> str:
    try:
        return encoding_of(b"\n".join(map(_unmarked_name, entries)), OF_ZIP_NAMES)
    except AmbiguityError as error:
        text = "The zip does not say how the names of its files are encoded. Which is right?"
        raise AmbiguityError(error.question.reworded(text, "names_encoding")) from None


def _unmarked_name(entry: zipfile.ZipInfo) -> bytes:
    """The bytes of a name that is not marked as UTF-8, which zipfile has taken for cp437."""
    # From Python 3.12, a name in Unicode from the entry's extra field replaces it.
    is_marked = entry.flag_bits & UTF8_FLAG or entry.filename != entry.orig_filename.replace(os.sep, "/")
    return b"" if is_marked else entry.orig_filename.encode("cp437")


def _path_of(entry: zipfile.ZipInfo, encoding: str) -> str:
    name = decoded(_unmarked_name(entry), encoding, "names_encoding") or entry.filename
    return unicodedata.normalize("NFC", name.replace("\\", "/"))


def _endings(path: str) -> list[str]:
    """a/b/c, b/c and c."""
    parts = [part for part in path.casefold().replace("\\", "/").split("/") if part not in ("", ".")][-6:]
    return ["/".join(parts[start:]) for start in range(len(parts))]
