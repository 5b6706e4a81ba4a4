"""Small .tflite models. A case is a function that fills one, and gives its outputs."""

import struct

import numpy as np
from flatbuffers import flexbuffers
from harness import floats, random
from tflite_models import RELU, RELU6, SAME, VALID, Model, Subgraph, ints, native, schema

IMAGE = random(2, 7, 6, 4)
# LiteRT gives the answers of the first kind. It lacks MediaPipe's operators.
CASES, MEDIAPIPE = {}, {}


def case(function):
    CASES[function.__name__] = function
    return function


def build(function):
    model = Model()
    return model.gives(*np.atleast_1d(function(model)).tolist())


def all_models():
    return {name: build(function) for name, function in (CASES | MEDIAPIPE).items()} | {
        "described": described()
    }


def codes(dtype, *shape):
    limits = np.iinfo(dtype)
    return (
        np.random.default_rng(shape).integers(limits.min + 1, limits.max + 1, shape).astype(dtype)
    )


def sliding(padding, down=1, across=1, **others):
    return {"padding": padding, "strideH": down, "strideW": across, **others}


@case
def unary(m):
    x, positive = m.input(IMAGE * 3), m.input(np.abs(IMAGE) + 0.1)
    names = "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC LOG_SOFTMAX NEG RELU RELU6 RELU_0_TO_1"
    names += " RELU_N1_TO_1 ROUND SIGN SIN SQUARE TANH ZEROS_LIKE"
    return [
        *(m.add(op, x) for op in names.split()),
        *(m.add(op, positive) for op in ("LOG", "SQRT", "RSQRT")),
        m.add("LEAKY_RELU", x, LeakyRelu={"alpha": 0.3}),
        *(m.add("GELU", x, Gelu={"approximate": each}) for each in (False, True)),
        m.add("PRELU", x, random(1, 1, 4)),
        m.add("SOFTMAX", x, Softmax={"beta": 0.7}),
        m.add("L2_NORMALIZATION", x, L2Norm={}),
        m.add("FAKE_QUANT", x, FakeQuant={"min": -1.1, "max": 2, "numBits": 5}),
        m.add(
            "LOCAL_RESPONSE_NORMALIZATION",
            x,
            LocalResponseNormalization={"radius": 1, "bias": 2, "alpha": 0.1, "beta": 0.6},
        ),
    ]


@case
def binary(m):
    x, y = m.input(IMAGE), m.input(random(6, 1))
    whole, divisors = m.input(ints(7, -7, 6, -1)), ints(2, 2, -4, -3)
    flags = [
        m.add(op, x, y, into=m.tensor("bool"))
        for op in ("LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "EQUAL", "NOT_EQUAL")
    ]
    return [
        *flags,
        *(
            m.add(op, flags[0], flags[5], into=m.tensor("bool"))
            for op in ("LOGICAL_AND", "LOGICAL_OR")
        ),
        m.add("LOGICAL_NOT", flags[0], into=m.tensor("bool")),
        *(
            m.add(op.upper(), x, y, **{op: {"fusedActivationFunction": RELU6}})
            for op in ("Add", "Sub", "Mul", "Div")
        ),
        *(
            m.add(op, x, y)
            for op in ("MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "FLOOR_DIV", "FLOOR_MOD")
        ),
        *(
            m.add(op, whole, divisors, into=m.tensor("int32"))
            for op in ("FLOOR_DIV", "FLOOR_MOD", "BITWISE_XOR")
        ),
        m.add("POW", m.add("ABS", x), floats(1.5)),
        m.add("ATAN2", x, IMAGE[::-1].copy()),
        m.add("ADD_N", x, x, IMAGE),
        m.add("SELECT", np.array([True, False]), x, -IMAGE),
        m.add("SELECT_V2", flags[0], x, y),
        m.add("CAST", m.add("MUL", x, floats(9), Mul={}), into=m.tensor("int32")),
    ]


@case
def convolutions(m):
    x = m.input(IMAGE)
    return [
        m.add(
            "CONV_2D",
            x,
            random(5, 3, 2, 4),
            random(5),
            Conv2D=sliding(SAME, 2, 1, fusedActivationFunction=RELU),
        ),
        m.add(
            "CONV_2D", x, random(6, 2, 3, 2), random(6), Conv2D=sliding(VALID, dilationHFactor=2)
        ),
        m.add(
            "DEPTHWISE_CONV_2D",
            x,
            random(1, 3, 3, 8),
            random(8),
            DepthwiseConv2D=sliding(SAME, 1, 2, depthMultiplier=2),
        ),
        *(
            m.add(
                "TRANSPOSE_CONV",
                ints(2, *size, 3),
                random(3, 3, 4, 4),
                x,
                random(3),
                TransposeConv=sliding(padding, 2, 3),
            )
            for padding, size in ((SAME, (14, 18)), (SAME, (13, 16)), (VALID, (16, 19)))
        ),
    ]


@case
def volumes(m):
    x = m.input(random(1, 4, 5, 3, 2))
    return [
        m.add("CONV_3D", x, random(2, 3, 2, 2, 3), random(3), Conv3D=sliding(SAME, 2, strideD=1)),
        m.add(
            "CONV_3D_TRANSPOSE",
            ints(1, 8, 5, 6, 3),
            random(3, 2, 3, 3, 2),
            x,
            Conv3D=sliding(SAME, 1, 2, strideD=2),
        ),
    ]


@case
def products(m):
    x = m.input(IMAGE)
    return [
        m.add(
            "FULLY_CONNECTED",
            x,
            random(5, 24),
            random(5),
            FullyConnected={"fusedActivationFunction": RELU},
        ),
        m.add("FULLY_CONNECTED", x, random(3, 4), None, FullyConnected={"keepNumDims": True}),
        m.add("FULLY_CONNECTED", x, m.input(random(3, 4)), random(3), FullyConnected={}),
        m.add("BATCH_MATMUL", x, x, BatchMatMul={"adjX": True}),
        m.add("BATCH_MATMUL", x, random(4, 3), BatchMatMul={}),
    ]


@case
def pooling(m):
    x = m.input(IMAGE)
    windows = [
        sliding(SAME, 2, 1, filterHeight=3, filterWidth=2),
        sliding(VALID, filterHeight=7, filterWidth=6),
    ]
    return [
        m.add(f"{op}_POOL_2D", x, Pool2D=each)
        for op in ("AVERAGE", "MAX", "L2")
        for each in windows
    ]


@case
def resizing(m):
    x = m.input(IMAGE)
    return [
        m.add(op, x, ints(*size), **{table: how})
        for op, table in (
            ("RESIZE_BILINEAR", "ResizeBilinear"),
            ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
        )
        for how in ({}, {"alignCorners": True}, {"halfPixelCenters": True})
        for size in ((14, 11), (3, 4))
    ]


@case
def blocks(m):
    x = m.input(IMAGE)
    batched = m.add("SPACE_TO_BATCH_ND", x, ints(2, 3), ints((1, 2), (3, 0)))
    spread = m.add("DEPTH_TO_SPACE", x, DepthToSpace={"blockSize": 2})
    return [
        batched,
        m.add("BATCH_TO_SPACE_ND", batched, ints(2, 3), ints((0, 1), (2, 1))),
        spread,
        m.add("SPACE_TO_DEPTH", spread, SpaceToDepth={"blockSize": 2}),
    ]


@case
def spectra(m):
    spectrum = m.add("RFFT2D", m.input(random(2, 7, 9)), ints(8, 8), into=m.tensor("complex64"))
    return [m.add(op, spectrum) for op in ("REAL", "IMAG", "COMPLEX_ABS")]


@case
def reductions(m):
    x = m.input(IMAGE)
    flags = m.add("LESS", x, floats(1), into=m.tensor("bool"))
    return [
        *(
            m.add(op, x, axes, Reducer={"keepDims": len(axes) == 1})
            for op in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD")
            for axes in (ints(-1), ints(1, 2, 1))
        ),
        *(
            m.add(op, flags, ints(3), into=m.tensor("bool"), Reducer={})
            for op in ("REDUCE_ALL", "REDUCE_ANY")
        ),
        m.add(
            "ARG_MAX",
            x,
            ints(2),
            into=m.tensor("int32"),
            ArgMax={"outputType": schema.TensorType.INT32},
        ),
        m.add(
            "ARG_MIN",
            x,
            ints(-1),
            into=m.tensor("int64"),
            ArgMin={"outputType": schema.TensorType.INT64},
        ),
        *m.add("TOPK_V2", x, np.int32(3), into=[m.tensor(), m.tensor("int32")]),
        m.add("CUMSUM", x, np.int32(1), Cumsum={"exclusive": True, "reverse": True}),
    ]


@case
def movement(m):
    x = m.input(IMAGE)
    pads = ints((0, 1), (2, 0), (1, 3), (0, 0))
    wide = m.add("EXPAND_DIMS", x, ints(-2))
    shape = m.add("SHAPE", x, into=m.tensor("int32"), Shape={"outType": schema.TensorType.INT32})
    return [
        shape,
        m.add("RANK", x, into=m.tensor("int32")),
        m.add("RESHAPE", x, ints(3, -1)),
        m.add("RESHAPE", x, Reshape={"newShape": [-1, 7]}),
        m.add("SQUEEZE", wide, into=m.tensor(shape=IMAGE.shape), Squeeze={}),
        m.add("SQUEEZE", wide, Squeeze={"squeezeDims": [-2]}),
        m.add("TRANSPOSE", x, ints(3, 0, 2, 1)),
        m.add("CONCATENATION", x, IMAGE[:, :2].copy(), Concatenation={"axis": -3}),
        m.add("PACK", x, -IMAGE, Pack={"valuesCount": 2, "axis": -1}),
        *m.add("UNPACK", x, into=[m.tensor(), m.tensor()], Unpack={"num": 2}),
        *m.add(
            "SPLIT", np.int32(2), x, into=[m.tensor() for _ in range(3)], Split={"numSplits": 3}
        ),
        *m.add(
            "SPLIT_V",
            x,
            ints(2, -1),
            np.int32(1),
            into=[m.tensor(), m.tensor()],
            SplitV={"numSplits": 2},
        ),
        m.add("SLICE", x, ints(1, 2, 0, 1), ints(1, -1, 3, 2)),
        m.add("PAD", x, pads),
        m.add("PADV2", x, pads, np.float32(3)),
        *(m.add("MIRROR_PAD", x, pads, MirrorPad={"mode": mode}) for mode in (0, 1)),
        m.add("MIRROR_PAD", x, np.minimum(pads, 1), MirrorPad={"mode": 1}),
        m.add("TILE", x, ints(1, 2, 1, 3)),
        m.add("REVERSE_V2", x, ints(1)),
        m.add("FILL", shape, np.float32(2)),
        m.add(
            "BROADCAST_TO",
            m.input(random(6, 1)),
            m.add("BROADCAST_ARGS", shape, ints(6, 1), into=m.tensor("int32")),
        ),
    ]


@case
def strided_slices(m):
    x = m.input(IMAGE)
    return [
        m.add("STRIDED_SLICE", x, ints(*begin), ints(*end), ints(*steps), StridedSlice=masks)
        for begin, end, steps, masks in (
            ((0, 1, -2, 9), (2, 7, 0, 0), (1, 2, -1, -2), {}),
            ((1, 3, 3), (0, 0, 0), (1, -1, 2), {"beginMask": 2, "endMask": 6, "shrinkAxisMask": 1}),
            (
                (0, 0, -1),
                (0, 0, 0),
                (1, 1, 1),
                {"ellipsisMask": 2, "newAxisMask": 1, "shrinkAxisMask": 4},
            ),
            ((0, 2, 1, 0), (1, 3, 2, 4), (1, 1, 1, 1), {"offset": True}),
        )
    ]


@case
def indexing(m):
    x, at = m.input(IMAGE), m.input(ints((1, 0, 3), (2, 2, 0)))
    return [
        m.add("GATHER", x, at, Gather={"axis": 2}),
        m.add("GATHER", x, at, Gather={"axis": 2, "batchDims": 1}),
        m.add("GATHER_ND", x, ints((1, 6), (0, 2))),
        m.add("EMBEDDING_LOOKUP", ints(1, 1, 0), x),
        m.add("SCATTER_ND", ints((2,), (2,)), x, ints(3, 7, 6, 4)),
        m.add("DYNAMIC_UPDATE_SLICE", x, random(1, 2, 3, 4), ints(1, 6, -1, 0)),
        m.add("ONE_HOT", at, np.int32(3), np.float32(5), np.float32(-1), OneHot={"axis": 1}),
        m.add(
            "RANGE",
            np.int32(9),
            m.input(np.array(2, np.int32)),
            np.int32(-3),
            into=m.tensor("int32"),
        ),
        m.add("WHERE", m.add("LESS", x, floats(-2), into=m.tensor("bool")), into=m.tensor("int64")),
    ]


@case
def control_flow(m):
    def subgraph(make, *examples):
        inner = Subgraph(m)
        inner.gives(*make(inner, *map(inner.input, examples)))
        return inner.number

    count, row = np.array(0, np.int32), random(1, 3)
    x, limit = m.input(row), m.input(count + 3)
    sides = [subgraph(lambda g, y, op=op: [g.add(op, y)], row) for op in ("EXP", "NEG")]
    goes_on = subgraph(
        lambda g, i, n, _: [g.add("LESS", i, n, into=g.tensor("bool"))], count, count, row
    )
    body = subgraph(
        lambda g, i, n, y: [
            g.add("ADD", i, np.int32(1), into=g.tensor("int32"), Add={}),
            n,
            g.add("CONCATENATION", y, g.add("SIN", y), Concatenation={}),
        ],
        *(count, count, row),
    )
    results = [m.tensor("int32"), m.tensor("int32"), m.tensor()]
    m.add(
        "WHILE",
        count,
        limit,
        x,
        into=results,
        While={"condSubgraphIndex": goes_on, "bodySubgraphIndex": body},
    )
    is_few = m.add("LESS", limit, np.int32(2), into=m.tensor("bool"))
    composite = {
        "name": "test.exp",
        "decompositionSubgraphIndex": sides[0],
        "compositeAttributes": [0],
    }
    return [
        results[2],
        m.add("IF", is_few, x, If={"thenSubgraphIndex": sides[0], "elseSubgraphIndex": sides[1]}),
        m.add("STABLEHLO_COMPOSITE", x, StableHLOComposite=composite),
    ]


@case
def halves_and_sparse_weights(m):
    weight = random(4, 1, 1, 4).astype(np.float16)
    blocks = weight.reshape(2, 2, 2, 2).transpose(0, 2, 1, 3)[[0, 1, 1], [1, 0, 1]]

    def level(size=0, *runs):
        if not runs:
            return native("DimensionMetadata", denseSize=size)
        starts, indices = (
            native("Uint16Vector", values=runs[0]),
            native("Uint8Vector", values=runs[1]),
        )
        return native(
            "DimensionMetadata",
            format=1,
            arraySegmentsType=2,
            arraySegments=starts,
            arrayIndicesType=3,
            arrayIndices=indices,
        )

    levels = [level(2), level(1), level(1), level(0, [0, 1, 3], [1, 0, 1]), level(2), level(2)]
    sparsity = native(
        "SparsityParameters", traversalOrder=list(range(6)), blockMap=[0, 3], dimMetadata=levels
    )
    sparse = m.constant(blocks, shape=weight.shape, sparsity=sparsity)
    x = m.input(IMAGE)
    return [
        m.add("CONV_2D", x, m.add("DEQUANTIZE", each), random(4), Conv2D=sliding(SAME))
        for each in (weight, m.add("DENSIFY", sparse, into=m.tensor("float16")))
    ]


def quantized_layers(m, dtype):
    """Each reads the input, so that each result is within a step or two of LiteRT's."""
    is_signed = dtype == np.int8
    zero = -20 if is_signed else 108

    def result(scale, own_zero=zero + 9):
        return m.tensor(np.dtype(dtype), scaled=(scale, own_zero))

    def layer(op, shape, axis, scale, **options):
        scales = np.linspace(0.004, 0.006, shape[axis]) if is_signed and len(shape) > 2 else 0.005
        stored = (
            codes(np.int8, *shape)
            if is_signed
            else (codes(np.int8, *shape) // 3 + 90).astype(np.uint8)
        )
        if not is_signed:
            stored.flat[1] = 222  # Over 127 steps from the zero point.
        weight = m.constant(stored, scaled=(scales, 0 if is_signed else 90), axis=axis)
        bias = m.constant(
            codes(np.int8, shape[axis]).astype(np.int32) * 9, scaled=(scales * 0.02, 0)
        )
        return m.add(op, x, weight, bias, into=result(scale), **options)

    x = m.input(codes(dtype, 1, 7, 6, 8), scaled=(0.02, zero))
    other = m.constant(codes(dtype, 8), scaled=(0.01, zero - 3))
    window = sliding(SAME, 2, 2, filterHeight=3, filterWidth=3)
    return [
        layer(
            "CONV_2D", (5, 3, 3, 8), 0, 0.08, Conv2D=sliding(SAME, fusedActivationFunction=RELU6)
        ),
        layer(
            "DEPTHWISE_CONV_2D",
            (1, 3, 3, 8),
            3,
            0.04,
            DepthwiseConv2D=sliding(VALID, depthMultiplier=1),
        ),
        layer("FULLY_CONNECTED", (3, 8), 0, 0.04, FullyConnected={}),
        *(
            m.add(op.upper(), x, other, into=result(0.03), **{op: {}})
            for op in ("Add", "Sub", "Mul")
        ),
        *(
            m.add(f"{op}_POOL_2D", x, into=result(0.02, zero), Pool2D=window)
            for op in ("MAX", "AVERAGE")
        ),
        m.add("PAD", x, ints((0, 0), (1, 0), (0, 2), (0, 0)), into=result(0.02, zero)),
        m.add("GATHER", x, ints(3, 1), into=result(0.02, zero), Gather={"axis": 1}),
        m.add("MEAN", x, ints(1, 2), into=result(0.01), Reducer={}),
        m.add("LOGISTIC", x, into=result(1 / 256, np.iinfo(dtype).min)),
        m.add("QUANTIZE", x, into=result(0.03)),
        m.add("DEQUANTIZE", x),
    ]


CASES["int8"] = lambda m: quantized_layers(m, np.int8)
CASES["uint8"] = lambda m: quantized_layers(m, np.uint8)


@case
def int16_and_int4(m):
    x = m.add("QUANTIZE", m.input(IMAGE), into=m.tensor("int16", scaled=(1e-4, 0)))
    weight = m.constant(codes(np.int8, 3, 2, 2, 4), scaled=([0.01] * 3, 0))
    bias = m.constant(np.array([5, -70000, 900]), scaled=([1e-6] * 3, 0))
    sums = m.add(
        "CONV_2D", x, weight, bias, into=m.tensor("int16", scaled=(1e-3, 0)), Conv2D=sliding(SAME)
    )
    nibbles = m.constant(codes(np.uint8, 4), dtype="int4", shape=(2, 4), scaled=(0.5, 0))
    return [
        m.add("DEQUANTIZE", sums),
        m.add("ADD", m.input(random(4)), m.add("DEQUANTIZE", nibbles), Add={}),
    ]


@case
def dynamic_range(m):
    x = m.input(random(1, 5, 4, 64))
    weights = (
        m.constant(codes(np.int8, 32, side, side, 64), scaled=([0.002] * 32, 0)) for side in (1, 2)
    )
    return [m.add("CONV_2D", x, each, random(32), Conv2D=sliding(SAME)) for each in weights]


@case
def suppression(m):
    boxes, scores = m.input(np.abs(random(20, 4)).cumsum(1)), m.input(random(20))
    limits = np.int32(12), np.float32(0.1), np.float32(-0.5)
    return [
        *m.add(
            "NON_MAX_SUPPRESSION_V4",
            boxes,
            scores,
            *limits,
            into=[m.tensor("int32"), m.tensor("int32")],
        ),
        *m.add(
            "NON_MAX_SUPPRESSION_V5",
            boxes,
            scores,
            *limits,
            np.float32(0),
            into=[m.tensor("int32"), m.tensor(), m.tensor("int32")],
        ),
    ]


def ssd_head(m, **options):
    options |= {
        "num_classes": 3,
        "max_detections": 6,
        "nms_iou_threshold": 0.3,
        "nms_score_threshold": 0.0,
    }
    options |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    inputs = (
        m.input(random(1, 40, 4)),
        m.input(random(1, 40, 4)[:, ::-1].copy()),
        np.abs(random(40, 4)) + 0.1,
    )
    outputs = [m.tensor() for _ in range(4)]
    return m.add(
        "TFLite_Detection_PostProcess", *inputs, into=outputs, custom=flexbuffers.Dumps(options)
    )


CASES["ssd"] = lambda m: ssd_head(m, max_classes_per_detection=1)
CASES["ssd_two_labels"] = lambda m: ssd_head(m, max_classes_per_detection=2)
CASES["ssd_by_class"] = lambda m: ssd_head(
    m, max_classes_per_detection=1, use_regular_nms=True, detections_per_class=3
)


def pool_and_unpool(m):
    window = struct.pack("6i", 1, 2, 2, 2, 2, 0) + bytes(16)
    x = m.input(IMAGE.round())
    pooled = m.add("MaxPoolingWithArgmax2D", x, into=[m.tensor(), m.tensor()], custom=window)
    return [*pooled, m.add("MaxUnpooling2D", *pooled, custom=window)]


def transposed_with_bias(m, op="Convolution2DTransposeBias"):
    x, weight, bias, size = m.input(IMAGE), random(3, 4, 4, 4), random(3), (2, 14, 12, 3)
    if op == "TRANSPOSE_CONV":
        return m.add(op, ints(*size), weight, x, bias, TransposeConv=sliding(SAME, 2, 2))
    return m.add(op, x, weight, bias, into=m.tensor(shape=size), custom=struct.pack("3i", 1, 2, 2))


MEDIAPIPE |= {each.__name__: each for each in (pool_and_unpool, transposed_with_bias)}


def described(dtype=np.float32, scaled=None):
    """It gives the real numbers that its input stands for."""
    m = Model()
    x = m.input(np.zeros((1, 6, 5, 3), dtype), scaled=scaled, name="serving_default_image:0")
    m.gives(m.add("DEQUANTIZE", x) if scaled else m.add("RESHAPE", x, ints(1, 6, 5, 3)))
    m.sign("serving_default", m, "image", "scores")
    m.describe([100, 110, 120], [50], "\ufeffcat\r\nd\u00f6g\r\n")
    return m
