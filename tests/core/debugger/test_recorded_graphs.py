"""Decorating against what TensorFlow itself published for the same options."""

import json
import re

import pytest

from tfprof_core.debugger import layout
from tfprof_core.debugger.watches import DecorationError
from tfprof_core.debugger.watching.decorator import DebugGraphDecorator
from tfprof_core.debugger.watching.output_types import OutputTypes
from tfprof_core.protos.event_pb2 import Event
from tfprof_core.protos.graph_pb2 import GraphDef
from tfprof_core.protos.run_metadata_pb2 import RunMetadata

CASES = ["train", "one_root", "loop", "two_devices", "dtypes", "optimized", "tf115_loop"]


def partitions(path):
    graphs = RunMetadata.FromString(path.read_bytes()).partition_graphs
    return {next(node.device for node in graph.node if node.device): graph for graph in graphs}


def published(path):
    return GraphDef.FromString(Event.FromString(path.read_bytes()).graph_def)


def given_types(folder):
    return json.loads((folder / "output_types.json").read_text())


def comparable(graph):
    """The nodes, without the number that a session draws at random for each of its devices."""
    for node in graph.node:
        node.attr.pop("send_device_incarnation", None)
    return list(graph.node)


@pytest.mark.parametrize("types_given", [True, False])
def test_every_option_set_gives_the_recorded_graph_or_error(samples, types_given):
    folder = samples / "tfdbg" / "decorate"
    [(device, plain)] = partitions(folder / "plain_run_metadata.pb").items()
    arguments = (device, given_types(folder)[device]) if types_given else ()
    results = json.loads((folder / "results.json").read_text())
    assert len(results) == 23
    for name, result in results.items():
        decorator = DebugGraphDecorator((folder / f"{name}.debug_options.pb").read_bytes())
        if result["error"]:
            with pytest.raises(DecorationError) as raised:
                decorator.decorate_graph(plain, *arguments)
            assert str(raised.value) == result["error"]["message"]
        elif result["published"]:
            expected = published(folder / f"{name}.graph_event.pb")
            assert decorator.decorate_graph(plain, *arguments) == expected, name
        else:
            assert len(decorator.decorate_graph(plain, *arguments).node) == len(plain.node)


@pytest.mark.parametrize("case", CASES)
def test_every_watched_call_gives_the_graphs_that_it_ran(samples, case):
    folder = samples / "tfdbg" / case
    calls = sorted(folder.glob("run*.debug_options.pb"))
    assert calls
    for options in calls:
        ran = partitions(folder / options.name.replace("debug_options", "run_metadata"))
        for device, plain in partitions(folder / "plain_run_metadata.pb").items():
            decorated = DebugGraphDecorator(options.read_bytes()).decorate_graph(plain)
            assert comparable(decorated) == comparable(ran[device])


@pytest.mark.parametrize("case", [*CASES, "decorate"])
def test_the_attributes_alone_tell_the_recorded_output_types(samples, case):
    folder = samples / "tfdbg" / case
    for device, graph in partitions(folder / "plain_run_metadata.pb").items():
        types = OutputTypes(graph)
        found = {node.name: list(types.of(node).types.values()) for node in graph.node}
        assert found == given_types(folder)[device]


def test_the_watches_that_the_optimizer_left_nothing_for_are_listed(samples):
    folder = samples / "tfdbg" / "optimized"
    [plain] = partitions(folder / "plain_run_metadata.pb").values()
    decorator = DebugGraphDecorator((folder / "run0.debug_options.pb").read_bytes())
    decoration = decorator.decorate(plain)
    dumped = json.loads((folder / "dump0.expected.json").read_text())["tensors"]
    assert {f"{each}:DebugIdentity" for each in decoration.watched} == {
        each["watch_key"] for each in dumped
    }
    assert len(decoration.unmatched) == 4


def test_a_graph_file_is_named_as_tensorflow_names_it(samples):
    paths = list((samples / "tfdbg").rglob("_tfdbg_graph_hash*"))
    assert len(paths) > 10
    for path in paths:
        micros = int(re.search(r"\d+$", path.name)[0])
        assert layout.graph_name(Event.FromString(path.read_bytes()).graph_def, micros) == path.name
