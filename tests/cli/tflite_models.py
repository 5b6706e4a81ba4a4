"""Writes .tflite files with LiteRT's own classes, and runs them in LiteRT."""

import io
import zipfile

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
RELU, RELU6 = schema.ActivationFunctionType.RELU, schema.ActivationFunctionType.RELU6


def native(name, /, **fields):
    table = getattr(schema, f"{name}T")()
    for field, value in fields.items():
        assert hasattr(table, field), field
        setattr(table, field, value)
    return table


def ints(*values):
    return np.array(values, np.int32)


class Subgraph:
    """A tensor is its number. One that is quantized has `scaled`: its scale and its zero point."""

    def __init__(self, model):
        self.model = model
        self.table = native("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
        self.examples = []
        self.number = len(model.root.subgraphs)
        model.root.subgraphs.append(self.table)

    def tensor(self, dtype="float32", shape=(), scaled=None, axis=0, **fields):
        fields.setdefault("name", f"t{len(self.table.tensors)}")
        if scaled:
            scales, zeros = np.broadcast_arrays(*map(np.atleast_1d, scaled))
            fields["quantization"] = native(
                "QuantizationParameters",
                scale=list(scales),
                zeroPoint=list(zeros),
                quantizedDimension=axis,
            )
        kind = getattr(schema.TensorType, str(dtype).upper())
        self.table.tensors.append(native("Tensor", type=kind, shape=list(shape), **fields))
        return len(self.table.tensors) - 1

    def input(self, example, **fields):
        self.examples.append(example)
        self.table.inputs.append(self.tensor(example.dtype, example.shape, **fields))
        return self.table.inputs[-1]

    def constant(self, array, **fields):
        fields = {"dtype": array.dtype, "shape": array.shape} | fields
        return self.tensor(buffer=self.model.buffer(array.tobytes()), **fields)

    def add(self, op, *inputs, into=None, custom=None, **options):
        """An array is a constant, and None is left out. Options are as `Conv2D=dict(strideW=1)`."""
        is_builtin = hasattr(schema.BuiltinOperator, op)
        builtin = getattr(schema.BuiltinOperator, op if is_builtin else "CUSTOM")
        codes = self.model.root.operatorCodes
        codes.append(
            native(
                "OperatorCode",
                builtinCode=builtin,
                deprecatedBuiltinCode=min(builtin, 127),
                customCode=None if is_builtin else op,
            )
        )
        codes[-1].version = 2 if op == "BROADCAST_TO" else 1  # LiteRT has dropped its first.
        numbers = [
            self.constant(x) if isinstance(x, np.ndarray | np.generic) else x for x in inputs
        ]
        outputs = np.atleast_1d(self.tensor() if into is None else into).tolist()
        operator = native("Operator", opcodeIndex=len(codes) - 1, outputs=outputs)
        operator.inputs = [-1 if number is None else number for number in numbers]
        operator.customOptions = custom and list(custom)
        for name, fields in options.items():
            union = "BuiltinOptions2" if name == "StableHLOComposite" else "BuiltinOptions"
            field = union[0].lower() + union[1:]
            setattr(operator, f"{field}Type", getattr(getattr(schema, union), f"{name}Options"))
            setattr(operator, field, native(f"{name}Options", **fields))
        self.table.operators.append(operator)
        return outputs if isinstance(into, list) else outputs[0]

    def gives(self, *outputs):
        self.table.outputs = list(outputs)
        return self.model


class Model(Subgraph):
    """It stands for its first subgraph too."""

    def __init__(self):
        self.root = native(
            "Model", version=3, operatorCodes=[], subgraphs=[], buffers=[native("Buffer")]
        )
        self.root.metadata, self.root.signatureDefs = [], []
        self.archive = b""
        super().__init__(self)

    def buffer(self, data):
        self.root.buffers.append(native("Buffer", data=np.frombuffer(data, np.uint8)))
        return len(self.root.buffers) - 1

    def sign(self, key, subgraph, inputs, outputs):
        def ports(names, tensors):
            pairs = zip(names.split(), tensors, strict=True)
            return [native("TensorMap", name=name, tensorIndex=index) for name, index in pairs]

        signature = native("SignatureDef", signatureKey=key, subgraphIndex=subgraph.number)
        signature.inputs = ports(inputs, subgraph.table.inputs)
        signature.outputs = ports(outputs, subgraph.table.outputs)
        self.root.signatureDefs.append(signature)

    def describe(self, mean, deviation, labels):
        """Adds metadata for the first input and output. LiteRT's package has no classes for it."""
        builder = flatbuffers.Builder()

        def table(fields):
            builder.StartObject(max(fields) + 1)
            for slot, value in fields.items():
                if isinstance(value, np.uint8):
                    builder.PrependUint8Slot(slot, value, 0)
                else:
                    builder.PrependUOffsetTRelativeSlot(slot, value, 0)
            return builder.EndObject()

        def only(item):
            builder.StartVector(4, 1, 4)
            builder.PrependUOffsetTRelative(item)
            return builder.EndVector()

        numbers = [
            builder.CreateNumpyVector(np.array(each, np.float32)) for each in (mean, deviation)
        ]
        step = table({0: np.uint8(1), 1: table(dict(enumerate(numbers)))})
        file = table({0: builder.CreateString("labels.txt"), 2: np.uint8(2)})
        ports = {2: only(table({4: only(step)})), 3: only(table({6: only(file)}))}
        builder.Finish(table({0: builder.CreateString("Pets"), 3: only(table(ports))}), b"M001")
        self.root.metadata.append(
            native("Metadata", name="TFLITE_METADATA", buffer=self.buffer(builder.Output()))
        )
        self.archive = labels

    def to_bytes(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.root.Pack(builder), b"TFL3")
        file = io.BytesIO(builder.Output())
        if self.archive:
            with zipfile.ZipFile(file, "a") as archive:
                archive.writestr(zipfile.ZipInfo("labels.txt"), self.archive)
        return file.getvalue()

    def save(self, folder):
        (folder / "model.tflite").write_bytes(self.to_bytes())
        return folder / "model.tflite"


def run_litert(content, inputs, resolver=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES):
    peer = Interpreter(model_content=content, experimental_op_resolver_type=resolver)
    for port, x in zip(peer.get_input_details(), inputs, strict=True):
        peer.resize_tensor_input(port["index"], x.shape)
    peer.allocate_tensors()
    for port, x in zip(peer.get_input_details(), inputs, strict=True):
        peer.set_tensor(port["index"], x)
    peer.invoke()
    return [peer.get_tensor(port["index"]) for port in peer.get_output_details()]
