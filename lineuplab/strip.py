"""A lineup's tiles as one column, compressed apart, so that a PNG of any order costs no more than a copy.

A column's scanlines are those of its tiles in turn, and deflate streams that end on a full flush can be
joined. No library writes a PNG from such pieces, so the chunks are put together here.
"""

import io
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from lineuplab.sheet import Sheet

# Beyond this, the column is taller than the 16,384 pixels that a phone can be trusted with.
MAX_PANELS = 30

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {"L": 0, "RGB": 2, "P": 3}
_ZLIB_HEADER, _LAST_BLOCK = b"\x78\x9c", b"\x03\x00"
_ADLER_MODULUS = 65_521


@dataclass(frozen=True)
class Strip:
    """`tiles` are IDAT chunks. Each has the Adler-32 checksum of its `tile_bytes` of scanlines."""

    head: bytes
    tiles: Sequence[bytes]
    checksums: Sequence[int]
    tile_bytes: int

    @classmethod
    def of(cls, sheet: Sheet) -> Self:
        image = sheet.image if sheet.image.mode in _COLOUR_TYPES else sheet.image.convert("RGB")
        (width, height), plain = sheet.tile_size, Sheet(image, sheet.panels, sheet.columns)
        shape = struct.pack(">IIBB3x", width, height * sheet.panels, 8, _COLOUR_TYPES[image.mode])
        head = _SIGNATURE + _chunk(b"IHDR", shape)
        if image.mode == "P":
            head += _chunk(b"PLTE", bytes(image.getpalette() or ()))
        across = width * len(image.getbands())
        tiles, checksums = [], []
        for panel in range(1, sheet.panels + 1):
            pixels = plain.tile(panel).tobytes()
            # Unfiltered, since most filters read the row above, which belongs to another tile.
            lines = b"".join(
                b"\0" + pixels[start : start + across] for start in range(0, len(pixels), across)
            )
            deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS)
            tiles.append(_chunk(b"IDAT", deflater.compress(lines) + deflater.flush(zlib.Z_FULL_FLUSH)))
            checksums.append(zlib.adler32(lines))
        return cls(head + _chunk(b"IDAT", _ZLIB_HEADER), tiles, checksums, (across + 1) * height)

    def png(self, order: Sequence[int]) -> bytes:
        """Its first tile is panel `order[0]`, and so on. Nothing in it says where a tile came from."""
        low, high = 1, 0
        for panel in order:
            own_high, own_low = divmod(self.checksums[panel - 1], 1 << 16)
            high = (high + own_high + self.tile_bytes * (low - 1)) % _ADLER_MODULUS
            low = (low + own_low - 1) % _ADLER_MODULUS
        end = _chunk(b"IDAT", _LAST_BLOCK + struct.pack(">HH", high, low)) + _chunk(b"IEND", b"")
        return b"".join([self.head, *(self.tiles[panel - 1] for panel in order), end])

    def packed(self) -> bytes:
        sizes = [len(part) for part in (self.head, *self.tiles)]
        numbers = [len(self.tiles), self.tile_bytes, *self.checksums, *sizes]
        return b"".join([struct.pack(f">{len(numbers)}I", *numbers), self.head, *self.tiles])

    @classmethod
    def unpacked(cls, packed: bytes) -> Self:
        source = io.BytesIO(packed)

        def numbers(count: int) -> tuple[int, ...]:
            return struct.unpack(f">{count}I", source.read(4 * count))

        panels, tile_bytes = numbers(2)
        checksums = numbers(panels)
        head, *tiles = map(source.read, numbers(panels + 1))
        return cls(head, tiles, checksums, tile_bytes)


def _chunk(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
