"""``torch.distributed`` on Busbar."""

from __future__ import annotations

from typing import Any

import torch.distributed as dist

from busbar import collectives
from busbar._distributor import TorchDistributor
from busbar.collectives._requests import Request
from busbar.collectives._session import Session
from busbar.collectives._ticket import Ticket
from busbar.torch._group import BACKEND, Group

__all__ = ["TorchDistributor", "init_process_group"]


class _NoStore(dist.Store):  # type: ignore[misc]
    """Busbar's groups need none, and another backend would wait for ever on one of its own."""

    def _refuse(self, *arguments: Any) -> Any:
        raise RuntimeError(
            "Busbar's process group has no key-value store. Make further groups with its backend."
        )

    set = get = add = wait = check = compare_set = _refuse


_STORE = _NoStore()
_opened: list[collectives.Communicator] = []


def init_process_group() -> None:
    """Makes the tasks of this stage PyTorch's default group. It needs no address and no port.

    The group ends with ``torch.distributed.destroy_process_group()``, or with the task.
    """
    if dist.is_initialized():
        earlier = dist.group.WORLD
        if not isinstance(earlier, Group) or not earlier.has_ended():
            raise RuntimeError(
                "There is a default group already. Call destroy_process_group first."
            )
        dist.destroy_process_group()  # An earlier task of this worker has left it.
    comm = collectives.open()
    _opened[:] = [comm]
    dist.init_process_group(BACKEND, store=_STORE, rank=comm.rank, world_size=comm.size)


def _new_group(options: Any, backend_options: Any) -> Group:
    rank, size, members = options.group_rank, options.group_size, options.global_ranks_in_group
    if _opened:
        return Group(_opened.pop(), options.group_id)
    # Only a group's members come here, so it cannot be a split.
    name = f"PyTorch's group {options.group_id} (#{hash(tuple(members)) % 10**9})"
    session = Session(Ticket.find(), Request.OPEN_NAMED, (rank, size), name)
    return Group(collectives.Communicator(session), options.group_id)


dist.Backend.register_backend(BACKEND, _new_group, extended_api=True, devices=["cpu", "cuda"])
