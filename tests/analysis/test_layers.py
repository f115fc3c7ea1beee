import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.analysis.test_built_captures import instruction, launch
from tests.support.builder import Capture, marked_steps
from tests.support.captures import DEMO, READABLE, shared_profile
from tfprof_widgets import load
from tfprof_widgets.analysis.layers import PART_COLUMNS, heaviest_layer, layer_stats, with_layers

WORKLOADS = "keras_3", "keras_3_xla", "keras_2", "jax_scopes"
LOOP = (
    "gradient_tape/net/lstm/while/net/lstm/while_grad/body/_109/gradient_tape/net/lstm/while/gradients/net/lstm/while"
)


def ops_of(*labels):
    rows = [("host", *label.rpartition(":")[::2], 1.0) for label in labels]
    return pd.DataFrame(rows, columns=["side", "name", "type", "self_us"])


def assert_adds_up(layers, ops):
    roots = layers[layers["depth"] == 0].groupby("side")
    assert roots["total_us"].sum().to_dict() == pytest.approx(ops.groupby("side")["self_us"].sum().to_dict())
    assert roots["ops"].sum().to_dict() == ops.groupby("side").size().to_dict()
    inside_us = layers.groupby(["side", "parent"])["total_us"].sum().to_dict()
    own_us = [row.total_us - inside_us.get((row.side, row.layer), 0) for row in layers.itertuples()]
    assert own_us == pytest.approx(layers["self_us"].tolist(), abs=1e-6)
    assert layers[PART_COLUMNS].sum(axis=1).tolist() == pytest.approx(layers["total_us"].tolist())


@pytest.mark.parametrize(
    ("label", "layer", "part"),
    [
        ("net/dense_1/MatMul:MatMul", "net/dense_1", "forward"),
        ("gradient_tape/net/dense_1/MatMul/MatMul_1:MatMul", "net/dense_1", "backward"),
        ("gradient_tape/replica_1/net/norm/batchnorm/mul_1/Mul:Mul", "net/norm", "backward"),
        ("training/Adam/gradients/gradients/conv/Conv2D_grad/ShapeN:ShapeN", "conv", "backward"),
        ("while/body/_1/while/cond/then/_2/while/cond/StatefulPartitionedCall/net/a/Relu:Relu", "net/a", "forward"),
        ("net/lstm/while/body/_1/net/lstm/while/cell/MatMul_1:MatMul", "net/lstm/cell", "forward"),
        (f"{LOOP}/cell/mul_grad/Mul_1/TensorListPopBack:TensorListPopBack", "net/lstm/cell", "backward"),
        ("net/dropout_3/dropout/random_uniform/RandomUniform:RandomUniform", "net/dropout_3", "forward"),
        ("net/add_2/add:AddV2", "net/add_2", "forward"),
        ("net/Conv1/Conv2D:Conv2D", "net/Conv1", "forward"),
        ("net/query/add/Cast:Cast", "net/query", "forward"),
        ("net/dense/MatMul/_12:_Recv", "net/dense", "forward"),
        ("net/dense/ArithmeticOptimizer/AddOpsRewrite_add:AddN", "net/dense", "forward"),
        ("StatefulPartitionedCall/adam_w/Sub_30/ReadVariableOp:ReadVariableOp", "adam_w", "optimizer"),
        ("RMSprop/RMSprop/update_3/mul:Mul", "RMSprop", "optimizer"),
        ("ResourceApplyAdam:ResourceApplyAdam", "(optimizer)", "optimizer"),
        ("jit(step)/jit(main)/jvp(Net)/Block_0/jit(relu)/max:max", "Net/Block_0", "forward"),
        ("jit(step)/transpose(jvp(Net))/jvp(Net)/checkpoint/rematted_computation/A_0/mul:mul", "Net/A_0", "backward"),
        ("pmap(step)/transpose(jvp(mlp/~/linear))/dot_general[dims=(1/2)]:dot_general", "mlp/linear", "backward"),
        ("jit(f)/vmap(Net)/Attention/Attention/bqd,bkd->bqk/dot_general:dot_general", "Net/Attention", "forward"),
        ("jit(step)/transpose(jvp(bsd,de->bse))/transpose:transpose", "(no scope)", "backward"),
        ("jit(predict)/add:add", "(no scope)", "other"),
        ("while_20/body/_1/while/MatMul:MatMul", "(unnamed loop)", "other"),
        ("ReluGrad:ReluGrad", "(no scope)", "backward"),
        ("copy.3:Unknown", "(unnamed)", "other"),
        ("IteratorGetNext/_2:_Send", "(input pipeline)", "other"),
        ("Iterator::Root::Map:Dataset", "(input pipeline)", "other"),
    ],
)
def test_names(label, layer, part):
    assert with_layers(ops_of(label)).loc[0, ["layer", "part"]].tolist() == [layer, part]


@pytest.mark.parametrize(
    ("scopes", "layers"),
    [
        (  # Keras 3.13
            "net_1/dense_2 net_1/dense_1_1 net_1/shared_1 net_1/shared_3 net_1/encoder_1/conv_1",
            "net/dense net/dense_1 net/shared net/shared net/encoder/conv",
        ),
        ("net_1/dense_1 net_1/dense_1_2 net_1/dense_2_1", "net/dense net/dense_1 net/dense_2"),
        ("model_1/dense_2 model_1/dense_3 model_1/dropout_1 model_1/flatten_1", None),  # a second model
        ("sequential_1/dense_1", None),
    ],
)
def test_keras_3s_extra_numbers_are_undone_and_no_others(scopes, layers):
    found = with_layers(ops_of(*(f"{scope}/MatMul:MatMul" for scope in scopes.split())))
    assert found["layer"].tolist() == (layers or scopes).split()


def test_jax_arithmetic_beside_gradients_is_the_optimizer():
    names = "transpose(jvp(a))/mul:mul", "sqrt:sqrt", "jit(_uniform)/mul:mul", "gather:gather"
    found = with_layers(ops_of(*(f"jit(step)/{name}" for name in names), "jit(other)/sqrt:sqrt"))
    assert found["part"].tolist() == ["backward", "optimizer", "other", "other", "other"]


def test_the_tree_is_depth_first_with_the_heaviest_first():
    names = "net/a/Relu", "gradient_tape/net/a/ReluGrad", "net/b/c/Relu", "net/Cast", "adam/Mul"
    layers = layer_stats(ops_of(*(f"{name}:Op" for name in names)).assign(self_us=[1, 2, 4, 3, 10 / 4]))
    assert layers[["layer", "depth", "kind", "self_us", *PART_COLUMNS[:3], "total_pct", "ops"]].to_numpy().tolist() == [
        ["net", 0, "layer", 3, 8, 2, 0, 80, 4],
        ["net/b", 1, "layer", 0, 4, 0, 0, 32, 1],
        ["net/b/c", 2, "layer", 4, 4, 0, 0, 32, 1],
        ["net/a", 1, "layer", 3, 1, 2, 0, 24, 2],
        ["adam", 0, "optimizer", 2.5, 0, 0, 2.5, 20, 1],
    ]
    assert heaviest_layer(layers)["layer"] == "net/b/c"
    assert heaviest_layer(layers[-1:]) is None


@given(st.lists(st.lists(st.sampled_from([*"a/()[]_1", "/", "jvp(", "while", "adam", "gradients"])).map("".join)))
def test_any_names_add_up(names):
    ops = ops_of(*(f"{name}:Op" for name in names))
    assert_adds_up(layer_stats(ops), ops)


@pytest.mark.parametrize("name", WORKLOADS)
def test_real_models(recorded, name):
    pytest.importorskip("jax")
    profile, truth = recorded("named_layers", *WORKLOADS)[name]
    assert_adds_up(profile.layer_stats(), profile.op_stats())
    layers = profile.layer_stats().set_index("layer")
    # Keras 2 runs an LSTM in a function that loses the layer's name.
    trained = [layer for layer in truth["layers"] if (name, layer) != ("keras_2", "net/memory")]
    assert (layers.loc[trained, ["forward_us", "backward_us"]] > 0).all(axis=None)
    assert ("(unnamed loop)" in layers.index) == (name == "keras_2")
    expected = {"net", "net/encoder", "net/head", "net/memory/lstm_cell", *truth["layers"]}
    assert {layer for layer in layers.index if "net" in layer} <= expected
    assert layers.index[layers["optimizer_us"] > 0].str.lower().tolist() == ["(optimizer)" if "jax" in name else "adam"]


@pytest.mark.parametrize("name", READABLE)
def test_totals_agree_with_op_stats(name):
    profile = shared_profile(name)
    assert_adds_up(profile.layer_stats(), profile.op_stats())


def test_a_datasets_ops_are_no_layer():
    ops = load(DEMO).op_stats(idle=True).set_index("name")
    assert ops.loc["resize/ResizeBilinear", "layer"] == "(input pipeline)"
    assert pd.isna(ops.loc["IDLE", "layer"])


def test_unnamed_fusions_are_attributed_through_their_bodies(tmp_path):
    capture = marked_steps(100)
    inner = [instruction("dot", "dot", "jit(f)/transpose(jvp(head))/dot_general")]
    outer = [instruction("inner", "fusion", called_computation_ids=[0]), instruction("add", "add", "jit(f)/adam/add")]
    entry = [instruction("outer", "fusion", called_computation_ids=[1]), instruction("copy.1", "copy")]
    capture.program("jit_f", 4, inner, outer, entry)
    launch(capture, "gemm", 10, 30, hlo_op="outer", hlo_module="jit_f", program_id=4)
    launch(capture, "copy", 40, 10, hlo_op="copy.1", hlo_module="jit_f", program_id=4)
    capture.plane("/device:TPU:0").line("XLA Ops").add("outer", 50, 20, of_name={"program_id": 4})
    layers = capture.load(tmp_path).layer_stats().query("side == 'device'")
    assert layers[["layer", "kind", "total_us", "backward_us"]].to_numpy().tolist() == [
        ["head", "layer", 50_000, 50_000],
        ["(unnamed)", "unattributed", 10_000, 0],
    ]


def test_the_icicle_has_all_the_time_of_many_layers(tmp_path):
    capture = Capture()
    for index in range(2000):
        capture.thread().add(f"net/block_{index % 7}/layer_{index}/MatMul:MatMul", index, (index + 1) / 2000)
    icicle = capture.load(tmp_path).plot.layers().data[0]
    assert sum(icicle.values) == pytest.approx(1000.5e3)
    assert len(icicle.ids) < 1100
    assert set(icicle.parents) <= {"", *icicle.ids}
