"""What a kernel's name says about Tensor Cores, and AMD's matrix cores."""

import re

_PLAIN_ARITHMETIC = re.compile(r"ffma|dfma|simt")
_MATRIX_UNITS = re.compile(
    # Volta to Ada, by instruction shape and by cuDNN's and CUTLASS's own words
    r"[hsicd](884|1688|8816|16816|16832|8832)|16816|[hi]mma|wmma|tensorop|tensor_?core|conv1x1|conv2d_c1_k1|dgrad_1x1_stride_2x2"
    r"|direct_group|first_layer_wgrad_kernel|xmma_(\w+_)?(gemm|conv|fprop|dgrad|wgrad)|flash_(fwd|bwd|attn)|fmha|sdpa"
    # Hopper and Blackwell
    r"|nvjet|gmma|umma|tcgen05|sm(90|10\d|12\d)\w*(gemm|Gemm)"
    # AMD: rocBLAS and hipBLASLt, Composable Kernel, MIOpen
    r"|_MI\d+x\d+|mfma|[xX]dl|Fmha|igemm_\w*gtcx"
)
_GENERATED = re.compile(r"fusion|triton|^wrapped_|^gemm_", re.IGNORECASE)
_NO_MATRIX_UNITS = re.compile(
    r"Eigen::|tensorflow::|cub::|thrust::|at::native|[sdcz]gemm|gemv|gemmk1|gemmSN|scudnn|hcudnn|^Cijk_|winograd|fft|implicit_convolve"
    r"|explicit_convolve|convolve_common|[wd]grad\w*_(alg\d_)?engine|conv2d_grouped_direct|pooling|bn_[fb]w|[sS]oftmax|nchwToNhwc|nhwcToNchw|[tT]ranspose"
    r"|[rR]educe|elementwise|[pP]adding|computeOffsets|computeWgrad|computeBOffsets|Im\dd2Col|im2col|_GPU_DT_|rocclr|nccl|scal_kernel|scalePacked"
)
_ELIGIBLE_TYPE = re.compile(
    r"Conv[23]D|DepthwiseConv2dNative|MatMul|CudnnRNN|Einsum|XlaDot|XlaConv|^dot(_general)?$|^conv(olution|_general_dilated)$"
    r"|^aten::(_?(add|b|badd|addb|scaled_|int_|grouped_)?mm|matmul|linear|einsum|_?(cudnn|miopen)_rnn\w*"
    r"|\w*conv(olution|[123]d|_transpose|_depthwise)\w*|\w*_attention\w*)$"
)


def uses_tensor_cores(kernel: str) -> bool | None:
    """None where the name doesn't tell."""
    if _PLAIN_ARITHMETIC.search(kernel):
        return False
    if _MATRIX_UNITS.search(kernel):
        return True
    return False if _NO_MATRIX_UNITS.search(kernel) and not _GENERATED.search(kernel) else None


def is_eligible(op_type: str, equation: str) -> bool:
    return equation.partition("->")[0].count(",") == 1 if equation else bool(_ELIGIBLE_TYPE.search(op_type))
