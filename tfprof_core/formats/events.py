"""TensorBoard event files, read as a stream."""

import contextlib
import sys
from collections.abc import Iterator, Sequence

from tfprof_core.errors import BadInputError
from tfprof_core.executions import Executions, Step
from tfprof_core.formats import tfrecord
from tfprof_core.formats.content import open_content
from tfprof_core.formats.contract import READ_FAILURES, Format, Piece, ReadContext, Status
from tfprof_core.formats.step_batches import decode_steps
from tfprof_core.formats.step_numbers import number_in
from tfprof_core.formats.step_stats import RawStep, split_step
from tfprof_core.protos.event_pb2 import Event
from tfprof_core.storage import Storage

_WALL_TIME_TAG = b"\x09"
# TensorFlow 2 writes RunMetadata as a summary of this plugin.
_RUN_METADATA_PLUGIN = "graph_run_metadata"
_NO_TRACED_STEP = (
    "holds no timings: TensorFlow 2 and Keras write theirs to plugins/profile/*/*.xplane.pb, and a "
    "session's FileWriter only those that are passed to add_run_metadata"
)


def _recognises(name: str, head: bytes) -> bool:
    # Data sets use the same framing, but their records do not start with a time.
    return tfrecord.starts_with_record(head) and (
        "tfevents" in name or head.startswith(_WALL_TIME_TAG, tfrecord.HEADER_BYTES)
    )


def _traces_in(record: tfrecord.Record) -> Iterator[tuple[int, str, bytes]]:
    """The step, tag and RunMetadata of each trace in an event."""
    if record.payload is None:
        raise BadInputError(f"wrong checksum on the record at byte {record.offset}")
    event = Event.FromString(record.payload)
    if event.HasField("tagged_run_metadata"):
        yield event.step, event.tagged_run_metadata.tag, event.tagged_run_metadata.run_metadata
    elif _RUN_METADATA_PLUGIN.encode() in record.payload:
        for value in event.summary.value:
            if value.metadata.plugin_data.plugin_name == _RUN_METADATA_PLUGIN:
                # Most hold only graphs, and no option of a session would change that.
                traces = filter(_has_step_stats, value.tensor.string_val)
                yield from ((event.step, value.tag, data) for data in traces)


def _has_step_stats(run_metadata: bytes) -> bool:
    return any(split_step(Step(""), run_metadata).records)


def _raw_steps(piece: Piece, context: ReadContext) -> Iterator[RawStep]:
    position = piece.start
    # This is dropped if the file gives a step, and any other note outweighs it.
    context.note(piece.path, Status.SKIPPED, _NO_TRACED_STEP, sys.maxsize)
    try:
        with open_content(context.storage, piece.path) as stream:
            for record in tfrecord.read_records(stream, piece.start, piece.end):
                position = record.offset
                try:
                    for index, (number, tag, data) in enumerate(_traces_in(record)):
                        # An event cannot tell step 0 from no step.
                        step = Step(piece.path, position + index, number or number_in(tag), tag)
                        yield split_step(step, data)
                except READ_FAILURES as error:
                    context.reject(piece.path, error, position)
    except tfrecord.CutShortError as error:
        context.note(piece.path, Status.PARTIAL, str(error), position + 1)
    except READ_FAILURES as error:
        context.reject(piece.path, error, position + 1)


def _read(pieces: Sequence[Piece], context: ReadContext) -> Iterator[Executions]:
    return decode_steps((raw for piece in pieces for raw in _raw_steps(piece, context)), context)


def _split(storage: Storage, path: str, piece_bytes: int) -> list[Piece]:
    starts = [0]
    # The reader of the last piece meets the same damage, and reports it.
    with contextlib.suppress(*READ_FAILURES), open_content(storage, path) as stream:
        for offset in tfrecord.record_offsets(stream) if stream.seekable() else ():
            if offset - starts[-1] >= piece_bytes:
                starts.append(offset)
    return [Piece(path, *span) for span in zip(starts, [*starts[1:], None], strict=True)]


EVENTS = Format("events", _recognises, _read, split=_split)
