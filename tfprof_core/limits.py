"""Bounds far above real use, so that a damaged file is refused before it exhausts the machine."""

from tfprof_core.arrays import Ints
from tfprof_core.errors import BadInputError

# Protobuf cannot write a larger message.
MAX_MESSAGE_BYTES = 2**31 - 1

# A name costs its length once per level of the scope tree.
MAX_NAME_LENGTH = 16_384
MAX_SCOPE_DEPTH = 256

# For one record.
MAX_DURATION_NS = 7 * 24 * 3600 * 10**9
MAX_BYTES = 2**50
MAX_FLOPS = 2**60
MAX_START_NS = 2**62

# For any figure of a whole step, which must fit a 64-bit column.
MAX_STEP_SUM = 2.0**62


def within(limit: int, values: Ints, what: str) -> Ints:
    """`values`, unless one lies beyond the limit on either side of 0."""
    if values.size and not -limit <= values.min() <= values.max() <= limit:
        value = values[(values > limit) | (values < -limit)][0]
        raise BadInputError(f"damaged: a record has the impossible {what} {value}")
    return values
