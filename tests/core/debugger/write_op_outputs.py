"""Write tfprof_core/debugger/watching/op_outputs.json from the installed TensorFlow's registries.

python -m tests.core.debugger.write_op_outputs
"""

import json
from collections import defaultdict
from pathlib import Path

from tfprof_core.debugger import watching
from tfprof_core.protos.tensor_pb2 import DataType

TABLE = Path(watching.__file__).with_name("op_outputs.json")
VALUE_TYPES = [number for number in DataType.values() if 0 < number < 100]


def registered_ops():
    from tensorflow.core.framework.op_def_pb2 import OpList
    from tensorflow.python.client import pywrap_tf_session as c_api

    return OpList.FromString(c_api.TF_GetBuffer(c_api.TF_GetAllOpList())).op


def registered_kernels():
    from tensorflow.python.framework.kernels import get_all_registered_kernels

    kernels = defaultdict(list)
    for kernel in get_all_registered_kernels().kernel:
        if not kernel.label:
            kernels[kernel.op, kernel.device_type].append(kernel)
    return kernels


def kernels_for(kernels, op, device_type, type_attr, dtype):
    """The device's own kernels for a type, or else those that serve every device."""

    def accepts(kernel):
        limits = [each for each in kernel.constraint if each.name == type_attr]
        return all(dtype in each.allowed_values.list.type for each in limits)

    own, general = (filter(accepts, kernels[op, each]) for each in (device_type, "DEFAULT"))
    return list(own) or list(general)


def types_on_host(kernels, op, arg, device_type):
    on_host = {
        dtype: all(arg.name in kernel.host_memory_arg for kernel in found)
        for dtype in (VALUE_TYPES if arg.type_attr else [arg.type])
        if (found := kernels_for(kernels, op.name, device_type, arg.type_attr, dtype))
    }
    if on_host and all(on_host.values()):
        return "all"
    return [dtype for dtype, is_on_host in on_host.items() if is_on_host]


def describe(kernels, op, arg):
    defaults = {each.name: each.default_value for each in op.attr if each.HasField("default_value")}
    on_host = {each: types_on_host(kernels, op, arg, each) for each in ("CPU", "GPU")}
    fields = {
        "type": defaults[arg.type_attr].type if arg.type_attr in defaults else arg.type,
        "type_attr": arg.type_attr,
        "type_list_attr": arg.type_list_attr,
        "number_attr": arg.number_attr,
        "is_ref": arg.is_ref,
        "on_host": {device_type: types for device_type, types in on_host.items() if types},
    }
    fields = {name: value for name, value in fields.items() if value}
    if arg.number_attr in defaults:
        fields["number"] = defaults[arg.number_attr].i
    return fields


def table_text():
    """A line for each signature, with the ops that have it."""
    kernels, ops_by_outputs = registered_kernels(), defaultdict(list)
    for op in sorted(registered_ops(), key=lambda op: op.name):
        outputs = [describe(kernels, op, arg) for arg in op.output_arg]
        ops_by_outputs[json.dumps(outputs)].append(op.name)
    lines = [
        f'{{"outputs": {outputs}, "ops": "{" ".join(ops)}"}}'
        for outputs, ops in ops_by_outputs.items()
    ]
    return "[\n" + ",\n".join(lines) + "\n]\n"


if __name__ == "__main__":
    TABLE.write_text(table_text())
