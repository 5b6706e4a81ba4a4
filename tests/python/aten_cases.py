"""Single operators with odd arguments.

A case is its inputs and a function or a module. Inputs are separated by commas, and each is a
shape, after a dtype if that is not float32. The sizes n, h and w are also tested open.
"""

import math

import torch
import torch.nn.functional as F  # noqa: N812
from support import Lambda
from torch import fft, nn
from torchvision import ops
from torchvision.ops import batched_nms
from torchvision.transforms.functional import normalize

IMAGE = "n 4 h w"
INDICES = torch.tensor([[3, 0], [-1, 2]])


def written(x):
    y = x.clone()
    y[:, 1] = 2
    y[..., 1::3] *= 3
    y[:, 2:, -2:] = x[:, :2, :2]
    y.transpose(2, 3)[:, :, -1].add_(1)
    y.view(x.shape[0], 2, -1)[:, 0].relu_()
    y[:, 0, 3:1] = 5
    return y


def put(x):
    y = x.clone()
    y[:, [0, 3], :, [1, 2]] = 7
    y[:, [2, 1]] = x[:, :2]
    y[y > 1] = -1
    y[..., [0, 4], [1, 3]] += 1
    y[x < -1] = x[x < -1] * 2
    return y, x[0, 0].index_put((torch.tensor([1, 1]),), torch.ones(1), accumulate=True)


def padded_to_a_multiple(x):
    height, width = x.shape[2:]
    padded = F.pad(x, (0, -width % 4, 0, (4 - height % 4) % 4), "replicate")
    return F.interpolate(F.avg_pool2d(padded, 4), scale_factor=4.0)[..., :height, :width]


def first_few(x):
    count = (x[0, 0, 0, :4] > 0).sum().item()
    torch._check(count >= 0)
    torch._check(count <= 4)
    return x[:, :count], x * x.mean().item()


def resizes(x, mode, **settings):
    sides = x.ndim - 2
    return [
        F.interpolate(x, mode=mode, **target, **settings)
        for target in (
            {"size": (7, 23, 5)[:sides]},
            {"size": 1},
            {"scale_factor": 2},
            {"scale_factor": (0.7, 1.7, 1.3)[:sides]},
            # PyTorch's kernels for "nearest" disagree with one another where this keeps the size.
            {"scale_factor": 1.05 if sides == 2 else 1.5},
            {"scale_factor": 0.6, "recompute_scale_factor": True},
        )
    ]


def transposed(layer):
    layer.weight.data = layer.weight.data.t().contiguous().t()
    return layer


def boxes(x):
    return torch.cat([x[:, :2].abs() * 3, x[:, :2].abs() * 3 + x[:, 2:].abs() * 4], 1)


CASES = {
    # Arithmetic
    "add_alpha": (
        f"{IMAGE}, 4 1 w",
        lambda x, y: (
            torch.add(x, y, alpha=-2.5),
            torch.sub(x, 3, alpha=2),
            torch.rsub(x, y, alpha=3),
            1 - x,
        ),
    ),
    "promotion": (
        "int64 h w, uint8 w, bool h w, h 1",
        lambda i, u, b, f: (
            i + f,
            u * 0.5,
            b + i,
            i / 2,
            u - 9,
            b + b,
            b * b,
            u + i.int(),
            f * i[0, 0],
            u * i[0, 0],
            i.sqrt(),
            2**u,
        ),
    ),
    "comparisons": (
        "int64 h w, h w, bool w",
        lambda i, f, b: (i > 0.5, i <= f, f != 0, i == b, f >= i, b < b.flip(0), i < i.shape[0]),
    ),
    "division": (
        "int64 h w, h w",
        lambda i, f: (
            i // 3,
            i // -3,
            i % -3,
            i.fmod(3),
            i.div(-3, rounding_mode="trunc"),
            f // 0.3,
            f % -0.7,
            f.fmod(0.7),
            f.div(0.3, rounding_mode="trunc"),
            5 % (f.abs() + 1),
            2 / f,
        ),
    ),
    "rounding": (
        "h w, int32 w",
        lambda f, i: (
            (f * 3).round(),
            f.trunc(),
            f.frac(),
            f.round(decimals=1),
            i.floor(),
            f.sign(),
            (f * 9).long(),
            (f * 9).to(torch.uint8),
            f.bool(),
            f.half().float(),
        ),
    ),
    "logarithms": (
        "h w",
        lambda x: (
            x.log(),
            x.abs().log2(),
            x.abs().log10(),
            x.abs().log1p(),
            (x * 1e-9).log1p() * 1e9,
            x.expm1(),
            x.exp2(),
            x.abs().rsqrt(),
            x.erfc(),
            x.logit(1e-3),
            torch.xlogy(x, x.abs()),
            torch.logaddexp(x, -x),
        ),
    ),
    "powers": (
        "h w",
        lambda x: (x**2, x**3, x**0, x.abs() ** -0.5, 3**x, x.abs() ** x, x.square()),
    ),
    "angles": (
        "h w, w",
        lambda x, y: (
            x.sin(),
            x.cosh(),
            x.atan(),
            torch.atan2(x.round(), y.round()),
            x.hypot(y),
            x.copysign(y),
            x.sinc(),
            x.deg2rad(),
        ),
    ),
    "not_finite": (
        "h w",
        lambda x: (
            x.log().isnan(),
            (1 / x.round()).isinf(),
            x.log().isfinite(),
            x.log().nan_to_num(3),
            x.log().fmax(x),
            x.log().maximum(x),
            x.log().argmin(1),
            x.log().median(1)[0],
        ),
    ),
    "clamps": (
        "h w, w, int64 w",
        lambda x, y, i: (
            x.clamp(min=0.1),
            x.clamp(1, -1),
            x.clamp(-y.abs(), y.abs()),
            x.clamp_max(y),
            i.clamp(-1, 2),
            i.clamp(max=0.5),
            x.clamp(max=x.shape[0] / 20),
        ),
    ),
    "logic": (
        "bool h w, int64 w, h 1",
        lambda b, i, f: (
            b & (f > 0),
            ~b,
            b ^ (i > 0),
            b | True,
            ~i,
            i & 5,
            i << 2,
            i >> 1,
            torch.logical_or(i, f),
            f.logical_not(),
            torch.where(b, i, f),
            torch.where(b, 1, 0.5),
            f.expand_as(b).masked_fill(b, -math.inf),
        ),
    ),
    "blends": (
        "h w, w",
        lambda x, y: (
            x.lerp(y, 0.3),
            x.addcmul(x, y, value=2),
            x.addcdiv(x, y.exp()),
            torch.outer(y, y),
            x[:, :3].cross(x[:, 1:4], dim=1),
            x.diff(dim=0),
        ),
    ),
    "sizes_as_numbers": (
        IMAGE,
        lambda x: (
            x / x.shape[2],
            x * x.shape[3] ** -0.5,
            x + x.numel() // 7,
            x[..., : int(x.shape[3] * 0.7)],
            x[..., math.ceil(x.shape[3] / 3) :],
            x.shape[2] * 2,
            x.shape[2] / 4,
            x * torch.sym_max(x.shape[2], 10),
            torch.full((x.shape[0], 2), x.shape[3]),
        ),
    ),
    "items": (IMAGE, first_few),
    # Activations
    "activations": (
        "n h w",
        lambda x: [
            f(4 * x)
            for f in (
                F.relu6,
                F.silu,
                F.mish,
                F.hardswish,
                F.hardsigmoid,
                F.selu,
                F.softsign,
                F.logsigmoid,
                F.tanhshrink,
                F.hardshrink,
                F.softshrink,
                F.gelu,
                F.rrelu,
            )
        ],
    ),
    "activation_arguments": (
        "n h 6",
        lambda x: (
            F.elu(x, 0.3),
            F.celu(x, 2),
            F.leaky_relu(x, -2),
            F.gelu(x, approximate="tanh"),
            F.softplus(x, 3, 1),
            F.softplus(30 * x, 2),
            F.hardtanh(x, -0.2, 0.7),
            F.threshold(x, 0.2, -5),
            F.glu(x),
            F.softmin(x, 0),
            x.log_softmax(-2),
        ),
    ),
    "prelu": ("n 4 4 4", nn.PReLU(4)),
    "prelu_of_rows": ("n 4", nn.PReLU(4)),
    "prelu_of_sequences": ("n 4 w", nn.PReLU(4)),
    "prelu_shared": ("w", nn.PReLU()),
    "dropout": (IMAGE, nn.Sequential(nn.Dropout(), nn.Dropout2d(), nn.AlphaDropout())),
    # Layers
    "conv": (IMAGE, nn.Conv2d(4, 6, (3, 2), (2, 1), (1, 2), (1, 2), groups=2)),
    "conv_same": (IMAGE, nn.Conv2d(4, 3, (2, 4), padding="same", dilation=(3, 1))),
    "conv_same_reflecting": (
        IMAGE,
        nn.Conv2d(4, 3, (4, 3), padding="same", dilation=(1, 2), padding_mode="reflect"),
    ),
    "conv_circular": (
        IMAGE,
        nn.Conv2d(4, 4, 3, padding=(2, 1), padding_mode="circular", groups=4, bias=False),
    ),
    "conv_unbatched": ("4 h w", nn.Conv2d(4, 3, 3, padding="valid")),
    "conv_channels_last": (IMAGE, nn.Conv2d(4, 5, 3).to(memory_format=torch.channels_last)),
    "conv1d": (
        "n 4 w",
        nn.Sequential(
            nn.Conv1d(4, 6, 4, padding="same", dilation=3),
            nn.BatchNorm1d(6),
            nn.ConvTranspose1d(6, 2, 3, 2, 1, 1),
        ),
    ),
    "conv3d": ("n 2 5 h w", nn.Conv3d(2, 3, (3, 1, 2), (2, 1, 2), (1, 0, 1))),
    "conv_transpose": (
        IMAGE,
        nn.ConvTranspose2d(4, 6, (3, 4), (2, 3), (1, 2), (1, 0), 2, dilation=(2, 1)),
    ),
    "conv_by_an_input": (f"{IMAGE}, 3 4 3 3", F.conv2d),
    "weight_norm": ("n 4 w", nn.utils.parametrizations.weight_norm(nn.Conv1d(4, 5, 3))),
    "spectral_norm": (IMAGE, nn.utils.parametrizations.spectral_norm(nn.Conv2d(4, 5, 3))),
    "linear": ("n h 5", transposed(nn.Linear(5, 3))),
    "linear_of_a_vector": ("5", nn.Linear(5, 3, bias=False)),
    "bilinear": ("h 5, h 4", nn.Bilinear(5, 4, 3)),
    "products": (
        "n h w, w 3, w",
        lambda a, b, v: (
            a @ b,
            a @ v,
            v @ b,
            v @ v,
            a @ a.mT,
            F.linear(a, b.T, b[0]),
            F.linear(a, v),
            torch.addmm(b[0], a[0], b, beta=0.5, alpha=2),
            torch.baddbmm(a[..., :1], a, a.mT, beta=0),
            a.long() @ b.long(),
            torch.tensordot(a, b, 1),
        ),
    ),
    "einsum": (
        "n 4 h w, 4 w",
        lambda x, y: (
            torch.einsum("bchw,bdhw->bcd", x, x),
            torch.einsum("...cij,cj", x, y),
            torch.einsum("ii->i", y[:, :4]),
            torch.einsum("cw,dw,bchw->bdh", y, y, x),
        ),
    ),
    "attention": (
        "n 4 h 8, n 2 w 8, bool h w",
        lambda q, k, m: (
            F.scaled_dot_product_attention(q[:, :2], k, k, m & m[:, :1]),
            F.scaled_dot_product_attention(q, k, k, is_causal=True, scale=0.2, enable_gqa=True),
            F.scaled_dot_product_attention(q[0, 0], k[0, 0], k[0, 0], k[0, 0, :, :1].T),
        ),
    ),
    "multihead": (
        "h n 8, w n 8, bool n w",
        Lambda(
            lambda m, q, k, mask: m(q, k, k, key_padding_mask=mask & mask.cumsum(1).gt(1)),
            nn.MultiheadAttention(8, 2, add_bias_kv=True),
        ),
    ),
    "encoder": (
        "n h 8",
        nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 2),
    ),
    "lstm": ("n h 5", nn.LSTM(5, 4, 2, batch_first=True, bidirectional=True)),
    "gru": ("h n 5, 2 n 4", nn.GRU(5, 4, 2)),
    "rnn": ("7 5", nn.RNN(5, 4, nonlinearity="relu", bias=False)),
    "lstm_cell": ("n 5", nn.LSTMCell(5, 4)),
    "gru_cell": ("n 5", nn.GRUCell(5, 4)),
    # Norms
    "batch_norm": (IMAGE, nn.BatchNorm2d(4, eps=0.1, affine=False)),
    "batch_norm_by_the_batch": (IMAGE, nn.BatchNorm2d(4, track_running_stats=False)),
    "instance_norm": (IMAGE, nn.InstanceNorm2d(4, eps=0.1, affine=True)),
    "instance_norm_by_running_statistics": (IMAGE, nn.InstanceNorm2d(4, track_running_stats=True)),
    "instance_norm_unbatched": ("4 w", nn.InstanceNorm1d(4)),
    "group_norm": (IMAGE, nn.GroupNorm(2, 4, eps=0.1)),
    "layer_norm": ("n 3 5", nn.LayerNorm((3, 5), bias=False)),
    "other_norms": (
        IMAGE,
        lambda x: (
            F.layer_norm(x, x.shape[2:]),
            F.rms_norm(x, x.shape[3:], eps=0.1),
            F.normalize(x),
            F.normalize(x, 1.5, -1),
            F.local_response_norm(x, 2, 0.5),
            F.group_norm(x.flatten(2), 1),
            F.cosine_similarity(x, x.flip(1)),
        ),
    ),
    # Pooling
    "max_pool": (
        IMAGE,
        lambda x: (
            F.max_pool2d(x, 3, 2, 1, ceil_mode=True),
            F.max_pool2d(x[0], (2, 3), dilation=(2, 1)),
            F.max_pool2d(x, 2, return_indices=True),
            F.max_pool1d(x[0], 3, 2, 1),
            F.max_pool3d(x, 3, 2, ceil_mode=True),
        ),
    ),
    "max_unpool": (
        "2 4 8 6",
        lambda x: F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2),
    ),
    "avg_pool": (
        IMAGE,
        lambda x: (
            F.avg_pool2d(x, 3, 2, 1, True),
            F.avg_pool2d(x, 3, 2, 1, True, False),
            F.avg_pool2d(x, (2, 3), ceil_mode=True, divisor_override=5),
            F.avg_pool1d(x[0], 2),
            F.avg_pool3d(x, 3, 2, 1),
            F.lp_pool2d(x, 2, 2),
        ),
    ),
    "adaptive_pool": (
        IMAGE,
        lambda x: (
            [F.adaptive_avg_pool2d(x, size) for size in (1, 2, (5, 7), (None, 3), 19)]
            + [
                F.adaptive_max_pool2d(x, (5, 4), True),
                F.adaptive_max_pool2d(x[0], 1),
                F.adaptive_avg_pool1d(x[0], 5),
                F.adaptive_max_pool1d(x[0], 5),
                F.adaptive_avg_pool3d(x, (3, 2, 5)),
            ]
        ),
    ),
    # Resampling
    "nearest": (IMAGE, lambda x: resizes(x, "nearest")),
    "nearest_exact": (IMAGE, lambda x: resizes(x, "nearest-exact")),
    "bilinear_resize": (IMAGE, lambda x: resizes(x, "bilinear")),
    "bilinear_corners": (IMAGE, lambda x: resizes(x, "bilinear", align_corners=True)),
    "bilinear_antialiased": (IMAGE, lambda x: resizes(x, "bilinear", antialias=True)),
    "bicubic": (IMAGE, lambda x: resizes(x, "bicubic")),
    "bicubic_corners": (IMAGE, lambda x: resizes(x, "bicubic", align_corners=True)),
    "bicubic_antialiased": (IMAGE, lambda x: resizes(x, "bicubic", antialias=True)),
    "area": (IMAGE, lambda x: resizes(x, "area")),
    "linear_resize": ("n 4 w", lambda x: resizes(x, "linear") + resizes(x, "nearest")),
    "trilinear": ("n 2 5 h w", lambda x: resizes(x, "trilinear") + resizes(x, "nearest")),
    "resize_to_match": (
        f"{IMAGE}, n 1 3 4",
        lambda x, y: x + F.interpolate(y, x.shape[2:], mode="bilinear"),
    ),
    "resize_labels": ("uint8 n 1 h w", lambda x: F.interpolate(x, scale_factor=1.5)),
    "grid_sample": (
        f"{IMAGE}, n 3 w 2",
        lambda x, g: [
            F.grid_sample(x, g, mode, padding, corners)
            for mode, padding, corners in (
                ("bilinear", "zeros", False),
                ("nearest", "border", True),
                ("bicubic", "reflection", False),
            )
        ],
    ),
    "grid_sample_volume": (
        "n 2 3 4 5, n 1 h w 3",
        lambda x, g: F.grid_sample(x, g, align_corners=False),
    ),
    "affine_grid": (
        f"n 2 3, {IMAGE}",
        lambda t, x: [F.affine_grid(t, x.shape, corners) for corners in (False, True)],
    ),
    "roi_align": (
        "1 4 h w, 5 4",
        lambda x, b: (
            ops.roi_align(x, [boxes(b)], (2, 3), 0.5, 2, True),
            ops.roi_align(x, [boxes(b)], 2),
        ),
    ),
    "nms": ("h 4, h", lambda b, s: ops.nms(boxes(b), s, 0.1)),
    # Movement
    "views": (
        IMAGE,
        lambda x: (
            x.flatten(2).mT,
            x.reshape(x.shape[0], 2, 2, -1),
            x.permute(0, 2, 3, 1).reshape(-1, 4),
            x.view(-1, x.shape[2] * 2, x.shape[3]),
            x.unflatten(1, (2, 2)),
            x[:, :1].squeeze((1, 2)),
            x[None, ..., None].movedim(1, -1),
            x.view(x.shape[0], 4, x.shape[3], x.shape[2]),
        ),
    ),
    "slices": (
        IMAGE,
        lambda x: (
            x[:, -1],
            x[..., 1:-1:3],
            x[:, :, -99:99],
            x[:, 3:1],
            x.narrow(-1, -3, 2),
            x[:, :, x.shape[2] // 2],
            x.flip(1, -1),
            x.rot90(1, (2, 3)),
        ),
    ),
    "splits": (
        IMAGE,
        lambda x: (
            x.chunk(3, 1),
            x.split([1, 3], -3),
            x.unbind(1),
            x.tensor_split([1, 3], -1),
            x.split([x.shape[2] - 2, 2], 2),
        ),
    ),
    "joins": (
        f"{IMAGE}, int64 n 1 h w",
        lambda x, i: (
            torch.cat([x, torch.empty(0), i, x[:, :0]], -3),
            torch.stack([x, -x], -1),
            torch.hstack([x, x]),
        ),
    ),
    "repeats": (
        "h 1 w",
        lambda x: (
            x.repeat(2, 1, 3, 2),
            x.expand(2, -1, 3, -1),
            x.tile(2),
            x.repeat_interleave(2, -1),
            x[:3].repeat_interleave(torch.tensor([2, 0, 1]), 0),
        ),
    ),
    "roll": (IMAGE, lambda x: (x.roll((-2, 23), (2, 3)), x.roll(5), x.roll(4, 1))),
    "pad": (
        IMAGE,
        lambda x: (
            [
                F.pad(x, (2, -1, 0, 3), mode)
                for mode in ("constant", "reflect", "replicate", "circular")
            ]
            + [
                F.pad(x, (1, 0, 0, 0, -1, 2), value=1.5),
                F.pad(x[0], (3, 1), "reflect"),
                F.pad(x > 0, (1, 1), value=True),
            ]
        ),
    ),
    "pad_to_a_multiple": (IMAGE, padded_to_a_multiple),
    "shuffles": (
        IMAGE,
        lambda x: (
            F.pixel_shuffle(x, 2),
            F.pixel_shuffle(x[0], 2),
            F.pixel_unshuffle(F.pixel_shuffle(x[None], 2) * 2, 2),
            F.channel_shuffle(x, 2),
        ),
    ),
    "windows": (
        IMAGE,
        lambda x: (
            x.unfold(2, 3, 2),
            F.unfold(x, 3, 1, 1, 2),
            F.fold(F.unfold(x, 2), x.shape[2:], 2),
        ),
    ),
    "diagonals": (
        "h w",
        lambda x: (
            x.diagonal(1),
            x.diagonal(-2),
            x.tril(-1),
            x.triu(2),
            x[0].diag(),
            x[:4, :4].trace(),
            x.as_strided((2, 3), (1, 2), 1),
        ),
    ),
    "writes": (IMAGE, written),
    "changes_its_input": ("h w", lambda x: x.mul_(2) + x),
    # Indexing
    "index": (
        IMAGE,
        lambda x: (
            x[:, INDICES],
            x[:, INDICES, INDICES[0]],
            x[:, INDICES, :, [1, 2]],
            x[..., [4, 0]],
            x[x > 1],
            x[:, x[0, :, 0, 0] > 0],
            x.index_select(2, INDICES[0]),
        ),
    ),
    "index_put": (IMAGE, put),
    "gather": (
        "h w",
        lambda x: (
            x.gather(1, x.argsort(1)[:3, :2]),
            F.embedding(INDICES.abs(), x),
            x.masked_select(x[0] > 0),
            F.one_hot(x[:, :3].argmax(1), 3),
        ),
    ),
    "masked_scatter": (
        "5 7",
        lambda x: (x.masked_scatter(x > 0, -x), x.take_along_dim(x.argmax(0, True), 0)),
    ),
    "scatter": (
        "h w",
        lambda x: (
            [
                x.scatter(0, INDICES.abs(), -x),
                x.scatter(1, INDICES.abs(), 2.0),
                x.scatter_add(0, INDICES * 0, x),
                x.index_add(0, INDICES[0], x[:2], alpha=2),
                x.index_fill(1, INDICES[0], 4),
            ]
            + [
                x.scatter_reduce(0, INDICES * 0, -x, kind, include_self=own)
                for kind in ("amax", "prod", "mean")
                for own in (True, False)
            ]
        ),
    ),
    "search": (
        "h w",
        lambda x: (
            x.topk(3, 0, largest=False),
            x.sort(descending=True),
            x.round().sort(dim=0, stable=True),
            x.max(1),
            x.min(0, True),
            x.argmax(),
            x.kthvalue(2),
            x.median(),
            x.round().nonzero(),
            torch.where(x > 1),
        ),
    ),
    "bucketize": (
        "h w, h 5",
        lambda x, e: (
            torch.bucketize(x.round(), torch.tensor([-1.0, 0, 1])),
            torch.searchsorted(e.round().sort()[0], x.round(), right=True),
        ),
    ),
    # Reductions
    "reductions": (
        IMAGE,
        lambda x: (
            x.sum(),
            x.sum((0, -1), True),
            x.mean((-1, -2)),
            x.amax(1),
            x.min(),
            x[:, :, :3].prod(2),
            x.logsumexp((1, 2)),
            (x > 0).sum(1),
            (x > 2).any(2),
            (x < 2).all(),
            x.count_nonzero(1),
            x.sum(1, dtype=torch.int32),
            x.aminmax(dim=1),
        ),
    ),
    "statistics": (
        IMAGE,
        lambda x: (
            x.var(),
            (x + 100).std((2, 3), keepdim=True),
            torch.var_mean(x, 1, correction=0),
            torch.std_mean(x, -1, correction=2),
            x.norm(),
            x.norm(1, 1),
            x.norm(math.inf, -1),
            x.norm(3, (1, 2)),
            torch.cdist(x[0], x[0] + 1, 1),
        ),
    ),
    "running": ("h 5", lambda x: (x.cumsum(0), (x > 0).cumsum(-1), x.cumprod(1))),
    "losses": (
        "h w, h w",
        lambda x, y: (
            F.mse_loss(x, y),
            F.l1_loss(x, y),
            F.smooth_l1_loss(x, y),
            F.binary_cross_entropy_with_logits(x, y.sigmoid()),
        ),
    ),
    # Creation
    "creation": (
        "h w",
        lambda x: (
            x.new_zeros(x.shape[1], 2),
            torch.ones_like(x, dtype=torch.bool),
            torch.arange(x.shape[0]),
            torch.arange(x.shape[1], 0, -2),
            torch.arange(0.5, x.shape[0], 1.5),
            torch.linspace(-1, 1, x.shape[1]),
            torch.eye(3),
            torch.meshgrid(x[0], x[:, 0], indexing="xy"),
            torch.tensor([1.5, 2]),
        ),
    ),
    "computed_ahead": (
        "h 4",
        lambda x: x @ torch.linalg.inv(torch.eye(4) + 0.1) * torch.hann_window(4),
    ),
    # Spectra
    "real_fft": (
        "n 3 h w",
        lambda x: (
            torch.view_as_real(fft.rfft2(x, norm="ortho")),
            torch.view_as_real(fft.rfft(x, 7, dim=1)),
            torch.view_as_real(fft.fft2(x, norm="forward")),
            fft.irfft2(fft.rfft2(x) * 1j, s=x.shape[-2:]),
            fft.irfft(fft.rfft(x, dim=1), n=5, dim=1),
            fft.hfft(torch.complex(x, x.flip(0)), dim=1),
        ),
    ),
    "complex_fft": (
        "n h w 2",
        lambda x: (
            fft.ifftn(torch.view_as_complex(x), dim=(0, 2)).imag,
            fft.fftshift(fft.fft2(torch.view_as_complex(x)), (-2, -1)).abs(),
        ),
    ),
    "complex_arithmetic": (
        "h w 2, w 2",
        lambda x, y: [
            torch.view_as_real(each.resolve_conj())
            for z, w in [(torch.view_as_complex(x), torch.view_as_complex(y))]
            for each in (
                (z * w.conj() - 2j) / (w.abs() + 1) + x[..., 0],
                z / (w + 5),
                torch.polar(z.abs(), z.angle() / 2),
                torch.exp(1j * x[..., 0]),
                torch.cat([z[:2].sum(0, keepdim=True), -z]).T,
                z @ w[:, None],
                torch.einsum("hw,w->h", z, w),
            )
        ],
    ),
    # Linear algebra
    "inverses": (
        "n w 3 3, n w 3 2",
        lambda a, b: [
            each
            for a in [a / 4 + 2 * torch.eye(3).flip(0)]
            for each in (
                torch.linalg.inv(a),
                torch.linalg.solve(a, b),
                torch.linalg.solve(a, b[..., 0]),
                torch.linalg.solve(a[0, 0], b),
                torch.linalg.solve(a, b.mT, left=False),
                torch.linalg.det(a),
                *torch.linalg.slogdet(a),
            )
        ],
    ),
    "histograms": (
        "h w",
        lambda x: (
            torch.histc(x, 7, -1, 1.5),
            torch.histc(x, 5),
            torch.bincount((x.flatten().abs() * 3).long(), minlength=20),
        ),
    ),
    "histograms_with_edges": (
        "9 31",
        lambda x: (
            *torch.histogram(x, 6, range=(-1, 2), weight=x.abs()),
            torch.histogram(x, torch.tensor([-1, 0, 0.25, 3]), density=True).hist,
            *torch.histogram(x, 4),
        ),
    ),
    "deformable_convolution": (
        "n 4 h w, 6 2 3 2, 36 4 3 2",
        lambda x, weight, fields: [
            each
            for settings in [{"stride": (2, 1), "padding": (1, 2), "dilation": (1, 2)}]
            for offsets, mask in [(F.conv2d(x, fields, **settings) / 3).split([24, 12], 1)]
            for each in (
                ops.deform_conv2d(x, offsets, weight, weight[:, 0, 0, 0], mask=mask, **settings),
                ops.deform_conv2d(x, offsets[:, :12], weight, **settings),
            )
        ],
    ),
    "transposed_volume": (
        "n 4 3 h w",
        nn.ConvTranspose3d(4, 6, (3, 2, 2), (2, 1, 2), (1, 0, 1), (1, 0, 0), 2, dilation=(2, 1, 1)),
    ),
    "antialiasing_between_corners": (
        "n 2 h w",
        lambda x: [
            F.interpolate(x, size, mode=mode, antialias=True, align_corners=True)
            for mode in ("bilinear", "bicubic")
            for size in ((5, 23), (13, 2))
        ],
    ),
    "lanczos": (
        "n 2 h w",
        lambda x: [
            F.interpolate(x, size, mode="lanczos", antialias=True) for size in ((5, 23), (20, 4))
        ],
    ),
    "region_pooling": (
        "n 3 h w, 9 4",
        lambda x, boxes: ops.roi_pool(x, [boxes.cumsum(1) * 6 + 8], (3, 2), 0.7),
    ),
    "strides_of_views": (
        "3 6 8",
        lambda x: (
            x[1:, 2:].as_strided((2, 3), (9, 2)),
            (x + 1).transpose(0, 2)[1].as_strided((4, 4), (1, 8)),
            x[2].as_strided((5,), (3,), 7),
        ),
    ),
    # What torch.export cannot trace by itself
    "mean_and_deviation": ("n 3 h w", lambda x: normalize(x, [0.1, 0.2, 0.3], [0.5, 2, 1])),
    "batched_nms": (
        "w 4, w",
        lambda x, scores: batched_nms(x.abs().cumsum(1), scores, (x[:, 0] > 0).long(), 0.2),
    ),
    # Control flow
    "while_loop": (
        "h w",
        lambda x: torch.while_loop(
            lambda _, y: y.abs().max() < 100,
            lambda i, y: (i + 1, y * 2 + x),
            (torch.tensor(0), x + 1),
        ),
    ),
    "counted_loop": (
        "h w",
        lambda x: torch.while_loop(
            lambda i, _: i < 3, lambda i, y: (i + 1, y.sin() + i), (0, x + 1)
        )[1],
    ),
    "cond": ("h w", lambda x: torch.cond(x.sum() > 0, lambda y: y.relu(), lambda y: y * 2, (x,))),
}
