"""Reference distributions. A new kind is one module, and one entry in `AnyNull`."""

from typing import Annotated

from pydantic import Field

from lineuplab.nulls.base import Null
from lineuplab.nulls.permute import Permute
from lineuplab.nulls.rotate import Rotate

AnyNull = Annotated[Permute | Rotate, Field(discriminator="kind")]

__all__ = ["AnyNull", "Null", "Permute", "Rotate"]
