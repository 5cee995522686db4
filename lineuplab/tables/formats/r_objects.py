"""The objects in an R file, as rdata parses them.

Its converter is not used: it drops a column whose name is repeated, and fails on objects beside the table.
"""

from collections.abc import Iterator
from typing import Any

from rdata.parser import DEFAULT_ALTREP_MAP, RObject, RObjectType, parse_data
from rdata.parser._parser import parse_r_object_info
from rdata.parser._xdr import ParserXDR

from lineuplab.errors import InputError
from lineuplab.tables.questions import quoted

# R's numbers for kinds of object, from its serialize.c.
RAW, BYTECODE, END = 24, 21, 254
MARKERS, NAMED_ENVIRONMENTS = (250, 252), (247, 248)
REPEAT, FIRST_OF_REPEATS, PAIRS, PAIRS_WITH_ATTRIBUTES = 243, 244, (2, 6), (239, 240)
SAVE_ALONE = "Save the data frame alone, with saveRDS(data, file)."


class _Parser(ParserXDR):  # type: ignore[misc]
    """Steps over the functions, models and raw vectors of a workspace, which the library cannot parse."""

    def parse_R_object(self, references: Any = None, *_: Any, **__: Any) -> RObject:
        start = self.file.tell()
        flags = int.from_bytes(self.file.read(4))
        kind = flags & 0xFF
        if kind == RAW:
            self.parse_string(self.parse_int())
            if parse_r_object_info(flags).attributes:
                self.parse_R_object(references)
        elif kind in NAMED_ENVIRONMENTS:
            self.parse_int()
            self._parse_vector_value(references)
            references.append(None)
        elif kind not in MARKERS:
            self.file.seek(start)
            return super().parse_R_object(references)
        return RObject(parse_r_object_info(END), None, None)

    def _parse_bytecode(self, references: Any, *_: Any) -> Any:
        self.parse_int()
        waiting = [BYTECODE]  # with 0 for a part whose kind is still to be read
        while waiting:
            kind = waiting.pop() or self.parse_int()
            if kind == FIRST_OF_REPEATS:
                self.parse_int()
                kind = self.parse_int()
            if kind in PAIRS_WITH_ATTRIBUTES:
                self.parse_R_object(references)
            if kind == REPEAT:
                self.parse_int()
                continue
            self.parse_R_object(references)
            if kind == BYTECODE:
                waiting += [0] * self.parse_int()
            elif kind in PAIRS + PAIRS_WITH_ATTRIBUTES:
                waiting += [0, 0]


def parse(data: bytes) -> tuple[list[tuple[RObject | None, RObject]], str | None]:
    """Each object with its name, which an rds does not give, and the encoding that the file declares."""
    is_workspace = data.startswith(b"RD")
    body = memoryview(data)[5 * is_workspace :]
    objects: list[tuple[RObject | None, RObject]] = []
    name = None
    try:
        if bytes(body[:2]) != b"X\n":
            whole = parse_data(data)
            return list(pairs(whole.object)) if is_workspace else [(None, whole.object)], whole.extra.encoding
        parser = _Parser(body[2:], expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP)
        encoding = parser.parse_extra_info(parser.parse_versions()).encoding
        references: list[RObject] = []
        if not is_workspace:
            objects.append((None, parser.parse_R_object(references)))
        while is_workspace and parser.parse_int() != END:
            name = _symbol(parser.parse_R_object(references))
            objects.append((name, parser.parse_R_object(references)))
        parser.check_complete()
    except (ValueError, LookupError, AssertionError, RuntimeError):
        what = f"the object {quoted(name.value.decode(errors='replace'))}" if name else "what it holds"
        raise InputError(f"The R file is damaged, or {what} cannot be read. {SAVE_ALONE}") from None
    return objects, encoding


def pairs(chain: RObject | None) -> Iterator[tuple[RObject, RObject]]:
    while chain is not None and chain.info.type is RObjectType.LIST:
        yield _symbol(chain.tag), chain.value[0]
        chain = chain.value[1]


def attributes(item: RObject) -> dict[str, RObject]:
    return {name.value.decode("latin-1"): value for name, value in pairs(item.attributes)}


def _symbol(tag: Any) -> Any:
    return (tag.referenced_object or tag).value
