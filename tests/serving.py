"""A real server for a test to talk to."""

from contextlib import contextmanager

from dbproof.engine.bench import Bench
from dbproof.experiments.model import Experiment
from dbproof.hosts.placement import Where
from dbproof.hosts.places import placed
from dbproof.render.console import Display
from dbproof.workloads.sysbench.workload import Sysbench


@contextmanager
def serving(server, settings=None, transport="socket", **arm):
    """It fails unless the server really uses each setting."""
    workload = Sysbench(kind="sysbench", script=["oltp_read_only"], transport=transport)
    fields = {"name": "test", "profile": "quick", "title": "", "budget": 1, "precision": "1%", "workload": workload}
    experiment = Experiment(**fields, server=str(server), arms={"a": {"settings": settings or {}} | arm, "b": {}})
    with placed(Where(), [], lambda _: None) as placement:
        bench = Bench(experiment, placement, Display())
        with bench._booted(["a"], bench.design.points[0]) as running:
            yield running["a"]
