"""Train a saliency network on a Ray worker: one with a GPU, if the cluster has any."""

from collections.abc import Iterator

from uiscope.pipelines.execution.cluster import ray_session
from uiscope.pipelines.workers import live_nodes
from uiscope.saliency.training.plan import Epoch, TrainingPlan, TrainingResult

_MOST_THREADS = 8
_RETRIES = 3


def train_on_ray(plan: TrainingPlan, address: str | None = None) -> Iterator[Epoch | TrainingResult]:
    """`saliency.training.run.train` as a task at `address`. If its worker dies, another resumes it.

    The plan's paths must lead to the same files on every node. With `plan.device` "cuda" the task asks for a
    GPU even if no node has one yet, so that an autoscaler adds it.
    """
    with ray_session(address):
        import ray

        nodes = [node["Resources"] for node in live_nodes()]
        gpu_nodes = [node for node in nodes if node.get("GPU") and plan.device != "cpu"]
        cores = int(max(node.get("CPU", 0) for node in gpu_nodes or nodes))
        gpus = int(bool(gpu_nodes) or plan.device == "cuda")
        # One CPU is reserved, so that the task also starts beside a running service.
        task = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=_RETRIES)(_train)
        for event in task.remote(plan.anywhere(), max(1, min(cores, _MOST_THREADS))):
            yield ray.get(event)


def _train(plan: TrainingPlan, threads: int) -> Iterator[Epoch | TrainingResult]:
    import torch

    from uiscope.saliency.training.run import train

    torch.set_num_threads(threads)
    yield from train(plan)
