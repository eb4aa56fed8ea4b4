"""A Dask cluster that listens on this machine only. The tests use it too."""

from distributed import LocalCluster


def loopback_cluster(n_workers: int, threads_per_worker: int = 1) -> LocalCluster:
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=threads_per_worker,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=50,
    )
