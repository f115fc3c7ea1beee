import pytest

from tfprof_widgets.analysis.comparison.names import pair_paths


@pytest.mark.parametrize(
    ("before", "after", "partners"),
    [
        ("net/dense/Relu net/dense_1/Relu", "net_1/dense_3/Relu net_1/dense_2/Relu", [1, 0]),
        ("dense_8 dense_9", "dense_11 dense_10", [1, 0]),
        ("m_1/dense_1 m_1/dense_1_2 m_1/dense_2_1", "m_2/dense_3_1 m_2/dense_4_1 m_2/dense_5_1", [0, 1, 2]),
        ("__inference_step_123", "__inference_other_5 __inference_step_987", [1]),
        ("fusion.12 fusion.14 fusion.3.clone", "fusion.14 fusion.16 fusion.5.clone", [0, 1, 2]),
        ("jvp(Dense_0)/dot", "jvp(Dense_2)/dot", [0]),
        ("block_0 block_1 block_2", "block_0 block_2", [0, None, 1]),
        ("dense dense_1", "dense_2 dense_3 dense_4", [0, 1]),
        ("a/dense b/dense_1", "a/dense_5 c/dense_1", [0, None]),
        ("net net/dense", "net_1/dense_1 net_1", [1, 0]),
        ("conv1d sgemm_128x64 cutlass_75_gemm", "conv2d sgemm_128x32 cutlass_80_gemm", [None] * 3),
    ],
)
def test_pairs(before, after, partners):
    old, new = ([tuple(name.split("/")) for name in names.split()] for names in (before, after))
    pairs = dict(pair_paths(old, new))
    assert [pairs.get(index) for index in range(len(old))] == partners
