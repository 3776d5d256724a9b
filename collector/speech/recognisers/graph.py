"""A builder of int8 ONNX graphs from a model's weights."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from collector.speech.audio.decoding import Samples
from collector.speech.recognisers.quantisation import build_rotation, quantise_weight

Value = str
CONTRIB_DOMAIN = "com.microsoft"
ZERO_POINT = np.uint8(128)


class OperatorFactory:
    """`op.Add(a, b)` adds an `Add` node to the graph and returns its output."""

    def __init__(self, builder: GraphBuilder) -> None:
        self._builder = builder

    def __getattr__(self, op_type: str) -> Callable[..., Value]:
        return lambda *inputs, **options: self._builder.add_node(op_type, inputs, **options)[0]


class GraphBuilder:
    """An ONNX graph builder. Node inputs are tensor names; other values become constants.

    Large constants are written directly to an external data file, so only one is in memory.
    """

    def __init__(self, path: Path, weights: Mapping[str, Samples]) -> None:
        import onnx

        self.onnx: Any = onnx
        self.path = path
        self.weights = weights
        self.op = OperatorFactory(self)
        self.data_path = path.with_suffix(".data")
        self.data_path.write_bytes(b"")
        self.nodes: list[Any] = []
        self.inputs: list[Any] = []
        self.constants: list[Any] = []
        self.quantised_rows: dict[Value, tuple[Value, Value]] = {}

    def add_input(self, name: str, dtype: type = np.float32) -> Value:
        op_type = self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.inputs.append(self.onnx.helper.make_tensor_value_info(name, op_type, None))
        return name

    def add_constant(self, value: ArrayLike) -> Value:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        name = f"c{len(self.constants)}"
        if array.nbytes > 4096:
            # The data never enters the message: protobuf does not free a cleared field's memory.
            tensor = self.onnx.TensorProto(
                name=name,
                dims=array.shape,
                data_type=self.onnx.helper.np_dtype_to_tensor_dtype(array.dtype),
                data_location=self.onnx.TensorProto.EXTERNAL,
            )
            with self.data_path.open("ab") as file:
                file.write(bytes(-file.tell() % 4096))
                extent = {
                    "location": self.data_path.name,
                    "offset": file.tell(),
                    "length": array.nbytes,
                }
                for key, entry in extent.items():
                    tensor.external_data.add(key=key, value=str(entry))
                file.write(array.tobytes())
        else:
            tensor = self.onnx.numpy_helper.from_array(array, name)
        self.constants.append(tensor)
        return str(tensor.name)

    def add_node(
        self, op_type: str, inputs: Sequence[Any], output_count: int = 1, **attributes: Any
    ) -> list[Value]:
        names = [item if isinstance(item, str) else self.add_constant(item) for item in inputs]
        outputs = [f"v{len(self.nodes)}_{index}" for index in range(output_count)]
        self.nodes.append(self.onnx.helper.make_node(op_type, names, outputs, **attributes))
        return outputs

    def split_evenly(self, rows: Value, count: int, axis: int = 1) -> list[Value]:
        return self.add_node("Split", [rows], count, axis=axis, num_outputs=count)

    def add_linear(self, rows: Value, weight: Samples, bias: Samples | None = None) -> Value:
        """Add `rows @ weight.T + bias` in int8, with one scale per row and per output channel."""
        rotation = build_rotation(weight.shape[1])
        if rows not in self.quantised_rows:
            self.quantised_rows[rows] = self.quantise_rows(rows, rotation, weight.shape[1])
        levels, peaks = self.quantised_rows[rows]
        packed, scales = quantise_weight(weight, rotation)
        inputs = (levels, packed.T, 1 / 127, scales, ZERO_POINT)
        rows = self.op.Mul(self.op.MatMulIntegerToFloat(*inputs, domain=CONTRIB_DOMAIN), peaks)
        return rows if bias is None else self.op.Add(rows, bias)

    def quantise_rows(self, rows: Value, rotation: Samples, width: int) -> tuple[Value, Value]:
        """Return the rotated `rows` as uint8, and each row's largest absolute value."""
        op = self.op
        rows = op.Reshape(op.MatMul(op.Reshape(rows, [-1, len(rotation)]), rotation), [-1, width])
        peaks = op.Max(op.ReduceMax(rows, [1]), op.Neg(op.ReduceMin(rows, [1])), 1e-12)
        return op.QuantizeLinear(op.Div(rows, peaks), 1 / 127, ZERO_POINT), peaks

    def get_parameters(self, name: str) -> tuple[Samples, Samples]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def add_dense(self, rows: Value, name: str) -> Value:
        """Add the linear layer or pointwise convolution `name` of `weights`."""
        weight = self.weights[f"{name}.weight"]
        bias = self.weights.get(f"{name}.bias")
        return self.add_linear(rows, weight.reshape(len(weight), -1), bias)

    def add_norm(self, rows: Value, name: str, epsilon: float = 1e-5) -> Value:
        parameters = self.get_parameters(name)
        return self.op.LayerNormalization(rows, *parameters, epsilon=epsilon)

    def split_heads(self, rows: Value, head_count: int, *, transposed: bool = False) -> Value:
        """Reshape (time, width) to (head, time, size), or to (head, size, time) if `transposed`."""
        reshaped = self.op.Reshape(rows, [0, head_count, -1])
        return self.op.Transpose(reshaped, perm=[1, 2, 0] if transposed else [1, 0, 2])

    def add_per_head_attention(
        self, projections: Sequence[Value], head_count: int, head_size: int, *bias: Value
    ) -> Value:
        """Add attention over the (time, width) query, key and value `projections`.

        One head's attention matrix fits in the CPU cache. All heads' matrices take tens of
        megabytes, which would be allocated again in every layer.
        """
        split = (self.split_evenly(part, head_count) for part in projections)
        context = []
        for queries, keys, values in zip(*split, strict=True):
            scores = self.op.Gemm(queries, keys, *bias, alpha=head_size**-0.5, transB=1)
            context.append(self.op.MatMul(self.op.Softmax(scores), values))
        return self.op.Concat(*context, axis=1)

    def add_attention(
        self, queries: Value, keys: Value, values: Value, head_size: int, bias: Value
    ) -> tuple[Value, Value]:
        """Add attention over outputs of `split_heads`; return the context and per-head weights."""
        scores = self.op.FusedMatMul(queries, keys, alpha=head_size**-0.5, domain=CONTRIB_DOMAIN)
        weights = self.op.Softmax(self.op.Add(scores, bias))
        context = self.op.Transpose(self.op.MatMul(weights, values), perm=[1, 0, 2])
        return self.op.Reshape(context, [0, -1]), weights

    def save(self, outputs: Sequence[Value]) -> None:
        helper = self.onnx.helper
        results = [helper.make_tensor_value_info(name, 1, None) for name in outputs]
        graph = helper.make_graph(self.nodes, self.path.stem, self.inputs, results, self.constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB_DOMAIN, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        self.path.write_bytes(model.SerializeToString())
