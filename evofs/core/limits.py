"""The largest inputs that evofs takes. Each is checked before the memory for it is asked for."""

from dataclasses import dataclass

from evofs.core.errors import EvofsError


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    cure: str

    def check(self, amount: float, subject: object) -> None:
        if amount > self.most:
            raise EvofsError(
                f"{subject} has {amount:,.0f} {self.unit}, and the limit is {self.most:,}. {self.cure}"
            )


COLUMNS = Limit(200_000, "columns", "Each row should be one example, and each column one feature.")
CELLS = Limit(500_000_000, "cells", "Use fewer rows or fewer features.")
CLASSES = Limit(1_000, "classes", "If that column holds ids, name the column of classes with --label.")
TEXT_BYTES = Limit(2_000_000_000, "bytes", "Save the table as Parquet.")
CLIP_SECONDS = Limit(6 * 3600, "seconds of audio", "List shorter segments in a manifest (file, start, end).")
ARCHIVE_BYTES = Limit(1_000_000_000, "bytes", "Unpack the archive, or save the workbook as CSV.")
MODEL_BYTES = Limit(8_000_000_000, "bytes", "Check that it is a model that evofs saved.")
