"""PyTorch's tensors and its backend, on the CPU and on a GPU."""

import runpy
import time

import pytest
from pyspark import TaskContext

import busbar
import cluster

torch = pytest.importorskip("torch")
dist = torch.distributed
pytestmark = pytest.mark.slow

needs_gpu = pytest.mark.skipif(not cluster.HAS_GPU, reason="needs a GPU")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])


def in_barrier_stage(spark, function, size=2):
    ranks = spark.sparkContext.parallelize(range(size), size).barrier()
    return ranks.mapPartitions(lambda rows: [function()]).collect()


@on_each_device
def test_tensors_of_any_type_and_layout(on_ranks, device):
    def rank(comm):
        types = [
            "float16",
            "bfloat16",
            "float32",
            "float64",
            "uint8",
            "int16",
            "int64",
            "complex64",
        ]
        for dtype in (getattr(torch, name) for name in types):
            expected = torch.arange(24, device=device).reshape(4, 6).to(dtype)
            for data in (expected.clone(), expected.T.contiguous().T):
                comm.all_reduce(data)
                assert torch.equal(data, 2 * expected), dtype
        weight = torch.nn.Parameter(torch.ones(3, device=device))
        with torch.inference_mode():
            frozen = torch.ones(3, device=device)
        for work in [comm.all_reduce(data, async_op=True) for data in (weight, frozen)]:
            work.wait()
        conjugate = torch.full((1,), 1j * (comm.rank + 1), device=device)
        comm.broadcast(conjugate := conjugate.conj() if comm.rank else conjugate, 1)
        with pytest.raises(TypeError, match="dense"):
            comm.all_reduce(weight.to_sparse())
        with pytest.raises(ValueError, match="repeats"):
            comm.all_reduce(weight[:1].expand(3))
        on_device = comm._session._staging._device is not None
        return (weight + frozen).tolist(), conjugate.item(), on_device

    assert on_ranks(rank, 2) == [([4] * 3, -2j, device == "cuda")] * 2


def test_a_tensor_on_a_shared_array_is_not_copied(on_ranks):
    def rank(comm):
        data = torch.from_numpy(busbar.collectives.empty(9, "f4")).fill_(1)
        comm.all_reduce(data)
        return data.sum().item(), len(comm._session._staging.host._all)

    assert on_ranks(rank, 2) == [(18, 0)] * 2


@on_each_device
def test_the_calls_of_torch_distributed(spark, device):
    def task():
        busbar.torch.init_process_group()
        rank = dist.get_rank()

        def of(*values):
            return torch.tensor(values, dtype=torch.float32, device=device)

        def listed(tensors):
            return [tensor.tolist() for tensor in tensors]

        dist.all_reduce(data := of(rank), dist.ReduceOp.AVG)
        assert data.item() == 1
        assert dist.all_reduce(data, async_op=True).get_future().wait()[0].item() == 3
        dist.reduce(data := of(rank), 1, dist.ReduceOp.MAX)
        assert data.item() == (2 if rank == 1 else rank)
        dist.broadcast(data := of(rank), 2)
        assert data.item() == 2
        uneven = [of(*[9] * r) for r in range(3)]
        dist.all_gather(uneven, of(*[rank] * rank), async_op=True).wait()
        assert listed(uneven) == [[], [1], [2, 2]]
        dist.all_gather_into_tensor(data := of(0, 0, 0), of(rank))
        assert data.tolist() == [0, 1, 2]
        dist.reduce_scatter_tensor(mine := of(0), data)
        assert mine.item() == 3 * rank
        dist.reduce_scatter(mine, [of(r + 1) for r in range(3)])
        assert mine.item() == 3 * rank + 3
        dist.gather(of(rank), blocks := [of(9) for _ in range(3)] if rank == 0 else None)
        dist.scatter(mine, blocks and blocks[::-1])
        assert mine.item() == 2 - rank
        if hasattr(dist, "gather_single"):
            dist.gather_single(of(rank), (data := of(9, 9, 9)) if rank == 1 else None, 1)
            assert data.tolist() == [0, 1, 2]
        dist.all_to_all_single(data := of(0, 0, 0), of(0, 10, 20) + rank)
        assert data.tolist() == [10 * rank + r for r in range(3)]
        dist.all_to_all(uneven, [of(*[r] * rank) for r in range(3)])
        assert listed(uneven) == [[], [rank], [rank] * 2]
        ring = [dist.P2POp(dist.isend, of(rank), (rank + 1) % 3)]
        for work in dist.batch_isend_irecv([*ring, dist.P2POp(dist.irecv, mine, (rank - 1) % 3)]):
            work.wait()
        assert mine.item() == (rank - 1) % 3
        dist.all_gather_object(objects := [None] * 3, {"rank": rank})
        assert objects[2] == {"rank": 2}
        ends = dist.new_group([0, 2])
        if rank != 1:
            dist.all_reduce(data := of(rank + 1), group=ends)
            assert data.item() == 4
        with pytest.raises(ValueError, match="tag"):
            dist.send(mine, (rank + 1) % 3, tag=1)
        with pytest.raises(RuntimeError, match="no key-value store"):
            dist.new_group(backend="gloo")
        dist.barrier()
        with pytest.raises(RuntimeError, match="floats"):
            dist.all_reduce(of(*[1] * (rank + 1)), async_op=True).get_future().wait()
        return dist.get_backend()

    # The second stage finds the groups that the first has left in its workers.
    for _ in range(2):
        assert in_barrier_stage(spark, task, 3) == ["busbar"] * 3


def losses(device):
    torch.manual_seed(dist.get_rank())
    layers = [torch.nn.Linear(20, 300), torch.nn.BatchNorm1d(300), torch.nn.Linear(300, 1)]
    model = torch.nn.parallel.DistributedDataParallel(
        torch.nn.Sequential(*layers).to(device), bucket_cap_mb=0.01, find_unused_parameters=True
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.002)
    x = torch.randn(64, 20).to(device)
    found = []
    for _ in range(20):
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(model(x), x.sum(1, keepdim=True))
        loss.backward()
        optimizer.step()
        found.append(loss.item())
    dist.destroy_process_group()
    return found


def gloos_losses(spark, folder, device):
    def task():
        if dist.is_initialized():
            dist.destroy_process_group()
        rank = TaskContext.get().partitionId()
        dist.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
        return losses(device)

    found = in_barrier_stage(spark, task)
    assert found[0][-1] < found[0][0] / 2
    return [pytest.approx(each, rel=1e-5) for each in found]


def busbars_losses(device):
    busbar.torch.init_process_group()
    return losses(device)


@on_each_device
def test_ddp_has_gloos_losses(spark, tmp_path, device):
    ours = in_barrier_stage(spark, lambda: busbars_losses(device))
    assert ours == gloos_losses(spark, tmp_path, device)


@on_each_device
def test_chained_hooks_call_in_one_order_whichever_rank_is_slow(spark, device):
    if device == "cpu" and torch.cuda.is_available():
        pytest.skip("Where there is a GPU, PowerSGD's hook refuses tensors on the CPU.")

    def train(lag):
        from torch.distributed.algorithms.ddp_comm_hooks import powerSGD_hook as power

        busbar.torch.init_process_group()
        rank = dist.get_rank()
        torch.manual_seed(rank)
        layers = [torch.nn.Linear(40 + n, 41 + n) for n in range(6)]
        model = torch.nn.parallel.DistributedDataParallel(
            torch.nn.Sequential(*layers).to(device), bucket_cap_mb=0.001
        )

        def hook(state, bucket):
            time.sleep(lag * rank)
            return power.powerSGD_hook(state, bucket)

        state = power.PowerSGDState(None, matrix_approximation_rank=2, start_powerSGD_iter=2)
        model.register_comm_hook(state, hook)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for _ in range(8):
            optimizer.zero_grad()
            model(torch.randn(16, 40).to(device)).square().mean().backward()
            optimizer.step()
        dist.destroy_process_group()
        assert len(state.p_memory_dict) > 3 and state.compression_stats()[0] > 2
        return torch.cat([each.reshape(-1) for each in model.parameters()]).tolist()

    weights = [in_barrier_stage(spark, lambda lag=lag: train(lag)) for lag in (0, 0.02)]
    assert weights[0][0] == weights[0][1] == weights[1][0] == weights[1][1]


@on_each_device
def test_fsdp2_trains_as_one_process_does_and_its_checkpoint_loads(spark, tmp_path, device):
    def task():
        from torch.distributed import checkpoint
        from torch.distributed.checkpoint.state_dict import StateDictOptions, set_model_state_dict
        from torch.distributed.fsdp import fully_shard

        busbar.torch.init_process_group()
        mesh = dist.device_mesh.init_device_mesh(device, (2,))

        def model_of(seed, sharded=True):
            torch.manual_seed(seed)
            model = torch.nn.Sequential(torch.nn.Linear(5, 7), torch.nn.Linear(7, 1)).to(device)
            for part in [*model, model] if sharded else []:
                fully_shard(part, mesh=mesh)
            return model

        def train(model, rows):
            optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
            for _ in range(5):
                optimizer.zero_grad()
                model(rows).square().mean().backward()
                optimizer.step()

        def assert_trained(model):
            whole = {name: part.full_tensor() for name, part in model.state_dict().items()}
            torch.testing.assert_close(whole, dict(alone.state_dict()))

        alone, sharded = model_of(0, sharded=False), model_of(0)
        x = torch.randn(8, 5).to(device)
        train(alone, x)
        train(sharded, x.chunk(2)[dist.get_rank()])
        assert_trained(sharded)

        checkpoint.save(sharded.state_dict(), checkpoint_id=tmp_path / "now")
        checkpoint.async_save(sharded.state_dict(), checkpoint_id=tmp_path / "later").result()
        for name in ("now", "later"):
            checkpoint.load((loaded := model_of(1)).state_dict(), checkpoint_id=tmp_path / name)
            assert_trained(loaded)
        options = StateDictOptions(full_state_dict=True, broadcast_from_rank0=True)
        first = alone.state_dict() if dist.get_rank() == 0 else {}
        set_model_state_dict(loaded := model_of(2), first, options=options)
        assert_trained(loaded)
        dist.destroy_process_group()
        return mesh.size()

    assert in_barrier_stage(spark, task) == [2, 2]


@on_each_device
def test_ddp_under_torch_distributor(spark, tmp_path, device):
    pytest.importorskip("pyarrow")
    distributor = busbar.torch.TorchDistributor(2, local_mode=False, use_gpu=False)
    distributor.use_gpu = device == "cuda"  # Its own check allows no share of a GPU.
    assert distributor.run(busbars_losses, device) == gloos_losses(spark, tmp_path, device)[0]


def test_the_example_runs(spark, capsys):
    runpy.run_path(str(cluster.CHECKOUT / "examples/python/ddp.py"), run_name="__main__")
    assert "slopes [3.0, 3.0]" in capsys.readouterr().out
