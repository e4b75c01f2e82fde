import numpy as np
import pytest

from tests.reports.support import chain, finding, page_of, rows, section
from tests.support.traces import CPU, GPU, record
from tfprof_reports.figures.trend import drift

USUAL = chain(("net/a", 600, "MatMul"), ("net/b", 400))
STREAM, COPIES = "/device:GPU:0/stream:1", "/device:GPU:0/memcpy"


def on_gpu(kernel_us, copy_us):
    """A step of 1,000 microseconds: a copy, then a kernel, then the host."""
    return lambda at: {
        GPU: [record("mm", at, 5, "MatMul")],
        COPIES: [record("edge_1_x:MEMCPYHtoD", at, copy_us, label="")],
        STREAM: [record("mm:MatMul", at + copy_us, kernel_us, label="")],
        CPU: [record("out", at + 999, 1, inputs=["mm/_1"])],
    }


def workers(*micros):
    return lambda at: {
        f"/job:worker/replica:0/task:{task}/device:CPU:0": [record(f"w{task}/mm", at, time)]
        for task, time in enumerate(micros)
    }


def test_a_steady_run_is_told_only_where_its_time_goes(tmp_path):
    page = page_of(tmp_path, [USUAL] * 20)
    assert "60.0% of the work,** 600 µs a step" in finding(page, "`MatMul`")
    assert "600 µs a step, 60.0%" in finding(page, "costliest node is `net/a`")
    assert "\n3. " not in section(page, "Findings")


def test_input_bound_steps_come_first(tmp_path):
    page = page_of(tmp_path, [chain(("next", 300, "IteratorGetNext"), ("mm", 700, "MatMul"))] * 3)
    assert "300 µs for data in the median step, 30.0%" in finding(page, "input-bound")
    assert "\n1. **Steps are input-bound" in page


def test_replicas_that_wait_side_by_side_wait_once(tmp_path):
    def step(at):
        reads = [record(f"next{each}", at, 200, "IteratorGetNext") for each in range(4)]
        return [*reads, record("mm", at + 200, 800, inputs=["next0"])]

    assert "20.0%" in finding(page_of(tmp_path, [step] * 3), "input-bound")


def test_a_first_step_that_fills_the_buffers_is_not_input_bound(tmp_path):
    steps = [chain(("next", wait, "IteratorGetNext"), ("mm", 700)) for wait in (90_000, 5, 5, 5, 5)]
    assert not finding(page_of(tmp_path, steps), "input-bound")


def test_an_idle_gpu_and_its_exposed_copies(tmp_path):
    page = page_of(tmp_path, [on_gpu(kernel_us=200, copy_us=300)] * 3)
    assert "20.0% of a step on `GPU:0`" in finding(page, "GPU is mostly idle")
    assert "300 µs a step, 30.0%" in finding(page, "Copies are exposed")
    assert rows(section(page, "Devices"))["GPU:0"] == [
        "500 µs",
        "200 µs",
        "300 µs",
        "500 µs",
        "50.0%",
    ]


def test_a_busy_gpu_gets_neither(tmp_path):
    page = page_of(tmp_path, [on_gpu(kernel_us=900, copy_us=20)] * 3)
    assert not finding(page, "idle") and not finding(page, "exposed")


def test_an_op_that_is_mostly_launch_is_not_given_a_rate(tmp_path):
    found = finding(page_of(tmp_path, [on_gpu(kernel_us=2, copy_us=1)]), "`MatMul` is")
    assert "7.00 µs a step, of which its kernels take only 2.00 µs" in found
    assert "launch fewer kernels" in found


@pytest.mark.parametrize(("first", "is_told"), [("other", True), ("_SOURCE", False)])
def test_a_node_that_queues_for_a_thread(tmp_path, first, is_told):
    def step(at):
        return [
            record("x", at, 1),
            record(first, at + 1, 900),
            record("y", at + 901, 99, inputs=["x"]),
        ]

    assert bool(finding(page_of(tmp_path, [step]), "For 90.0% of the median step")) == is_told


def test_a_gpu_without_streams_is_unknown_rather_than_idle(tmp_path):
    page = page_of(tmp_path, [lambda at: {GPU: [record("mm", at, 5)], CPU: [record("x", at, 99)]}])
    assert finding(page, "GPU time is missing") and not finding(page, "idle")


def test_a_slow_worker_is_named(tmp_path):
    found = finding(page_of(tmp_path, [workers(400, 1000, 420)] * 3), "slow worker")
    assert "task:1/device:CPU:0` works for 1.00 ms a step, against 410 µs" in found


def test_waiting_in_an_all_reduce_is_not_work(tmp_path):
    def step(at):
        lanes = workers(400, 1000, 420)(at)
        for lane in lanes.values():
            done = lane[0].op_end_rel_micros
            lane.append(record("sum", at + done, 1010 - done, "CollectiveReduceV2"))
        return lanes

    assert "task:1/device:CPU:0` works for 1.00 ms" in page_of(tmp_path, [step] * 3)


def test_like_workers_are_not(tmp_path):
    assert not finding(page_of(tmp_path, [workers(950, 1000, 900)] * 3), "worker.")


def test_the_erratic_scope_is_named_rather_than_its_ancestors(tmp_path):
    times = [100, 100, 100, 900] * 5
    page = page_of(tmp_path, [chain(("net/a", 5000), ("net/io/read", time)) for time in times])
    assert "1 scope is erratic" in page
    assert "`net/io/read` goes from 100 µs to 90" in finding(page, "erratic")


def test_warm_up_makes_no_node_erratic_or_the_costliest(tmp_path):
    page = page_of(tmp_path, [chain(("net/a", 600, "MatMul"), ("net/b", 90_000)), *[USUAL] * 19])
    assert finding(page, "costliest node is `net/a`") and not finding(page, "erratic")
    assert "`--skip-steps 1`" in finding(page, "starts slowly")
    # With warm-up, the mean is (90,000 + 19 * 400) / 20.
    total, own, share, *_, with_warm_up = rows(section(page, "Scopes"))["net/b"]
    assert (total, own, share, with_warm_up) == ("400 µs", "400 µs", "40.0%", "4.88 ms")
    assert rows(section(page, "Op types"))["Relu"][:3] == ["1", "400 µs", "40.0%"]


def test_an_outlier_names_the_node_that_grew(tmp_path):
    slow = chain(("net/a", 600, "MatMul"), ("net/b", 5400))
    found = finding(page_of(tmp_path, [*[USUAL] * 12, slow, *[USUAL] * 7]), "outlier")
    assert "Step 12 took 6.00 ms" in found and "`net/b` grew most, by 5.00 ms" in found


def test_drift(tmp_path):
    page = page_of(tmp_path, [chain(("a", 1000 + 10 * step)) for step in range(33)])
    assert "1.05 ms in the first third to 1.27 ms in the last (+21%)" in finding(
        page, "drift slower"
    )


@pytest.mark.parametrize("steps", [15, 30, 300])
def test_noise_is_seldom_taken_for_drift(steps):
    runs = np.random.default_rng(steps).lognormal(sigma=0.3, size=(300, steps))
    assert sum(drift(run).is_clear for run in runs) <= 6


@pytest.mark.parametrize(("op", "is_told"), [("Mul", True), ("FusedBatchNormV3", False)])
def test_batch_norm_that_is_not_fused(tmp_path, op, is_told):
    page = page_of(tmp_path, [chain(("conv/BatchNorm/x", 10, op), ("conv/y", 10))])
    assert bool(finding(page, "not fused")) == is_told
