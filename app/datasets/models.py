from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.orm import Base, CreatedAt, PublicId


class Dataset(Base):
    __tablename__ = "datasets"

    id: Mapped[PublicId]
    owner_id: Mapped[str] = mapped_column(ForeignKey("users.id"), index=True)
    name: Mapped[str]
    credit: Mapped[str] = mapped_column(default="")
    simulated: Mapped[bool] = mapped_column(default=False)
    # Equal for the same data, however often it is uploaded: witnesses must not meet it twice.
    fingerprint: Mapped[str]
    rows: Mapped[int]
    # Each has at least `name`, `type` and `missing`.
    columns: Mapped[list[Any]]
    parquet: Mapped[bytes] = mapped_column(deferred=True)
    created_at: Mapped[CreatedAt]
