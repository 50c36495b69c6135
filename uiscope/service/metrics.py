"""What an ingress replica reports at `/metrics`."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_BATCH_SIZES = (1, 2, 4, 8, 16)


class Metrics:
    """The Prometheus metrics of one ingress replica."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self.latency = Histogram(
            "uiscope_request_seconds", "Time to answer", ["route"], buckets=_SECONDS, registry=registry
        )
        self.responses = Counter("uiscope_responses", "Responses", ["route", "status"], registry=registry)
        self.queue_depth = Gauge(
            "uiscope_queue_depth", "Calls that wait or run", ["deployment"], registry=registry
        )
        self.batch_size = Histogram(
            "uiscope_batch_size",
            "Size of the batch that each model input ran in",
            ["deployment"],
            buckets=_BATCH_SIZES,
            registry=registry,
        )
        self.snapshot = Gauge("uiscope_snapshot", "Number of the snapshot being served", registry=registry)
        self.snapshot_age = Gauge(
            "uiscope_snapshot_age_seconds", "Time since that snapshot was committed", registry=registry
        )
        self.storage_up = Gauge("uiscope_storage_up", "1 while the index can be listed", registry=registry)
