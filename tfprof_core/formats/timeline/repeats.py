"""Whether a timeline draws a step that another trace has given, told by the clock."""

import re

import numpy as np
import pyarrow as pa

from tfprof_core.formats.messages import decode_text

# Microseconds since 1970, which have had 16 digits since 2001. The backslash is that of JSON saved
# inside a JSON string.
_DATED_MOMENT = re.compile(r'"ts\\?"\s*:\s*(\d{16})\b')


class KnownSteps:
    def __init__(self, steps: pa.Table) -> None:
        """`steps` are finished rows of the table of that name."""
        self._all_dated = not steps["started_at"].null_count
        self._start_us = steps["started_at"].cast(pa.int64()).to_numpy()
        self._end_us = self._start_us + steps["span_ns"].to_numpy() // 1000

    def may_include(self, timeline: bytes) -> bool:
        """Whether it has an event during one of these steps, or either side lacks a date.

        Most timelines do, so it is searched, which takes far less time than parsing it.
        """
        moments = (int(found[1]) for found in _DATED_MOMENT.finditer(decode_text(timeline)))
        first = next(moments, None)
        if first is None or not self._all_dated:
            return True
        return self._overlap([first]) or self._overlap(sorted(moments))

    def _overlap(self, moments_us: list[int]) -> bool:
        until_start = np.searchsorted(moments_us, self._start_us)
        return bool((np.searchsorted(moments_us, self._end_us, "right") > until_start).any())
