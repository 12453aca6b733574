import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from hypothesis import settings

from dbproof.stack import cache

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
PROGRAM = Path(sys.executable).with_name("dbproof")
SAMPLES = ROOT.parent / "shared/samples"
HOSTILE = "<script>window.hacked = 1</script> **{{ 7 * 7 }}**"
TWINS = """
server = "mariadb-10.2.11"
{top}
[workload]
kind = "sysbench"
{workload}
[arms.a]
{a}
[arms.b]
{b}
"""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Runs take turns and refuse a busy server beside them, so only the browser and the simulations go in parallel."""
    for item in items:
        aside = item.path.stem in ("test_site", "test_statistics") and "user" not in item.fixturenames
        item.add_marker(pytest.mark.xdist_group("aside" if aside else "servers"))


def need(present, what):
    """A missing tool skips a test on a developer's machine, and fails it in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return present


def conda(package):
    """The folder of a program from conda-forge, which is kept in dbproof's cache."""
    import rattler

    folder = cache.root() / "software" / f"tests-{package.replace('=', '-')}"
    if not (folder / "whole").exists():
        system = rattler.VirtualPackage.detect()
        records = asyncio.run(rattler.solve(["conda-forge"], [package], virtual_packages=system))
        asyncio.run(rattler.install(records, folder, show_progress=False))
        (folder / "whole").touch()
    return folder


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


class User:
    """Runs the real command in a folder of its own, whose path has a space."""

    def __init__(self, folder):
        self.folder = folder / "my work"
        self.folder.mkdir()
        self.scratch = self.folder / "scratch"
        self.env = os.environ | {"DBPROOF_SCRATCH": str(self.scratch), "COLUMNS": "100"}
        self.started, self.wrapper = [], []

    def experiment(self, b="", a="", workload='script = "oltp_read_only"', top=""):
        (self.folder / "mine.toml").write_text(TWINS.format(a=a, b=b, workload=workload, top=top))
        return "mine.toml"

    def start(self, *arguments, wrapper=()):
        process = subprocess.Popen(
            [*self.wrapper, *wrapper, PROGRAM, *map(str, arguments)],
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # even if the tests run under nohup
        )
        self.started.append(process)
        return process

    def run(self, *arguments, status=0, wrapper=()):
        process = self.start(*arguments, wrapper=wrapper)
        out, err = process.communicate(timeout=600)
        assert "Traceback" not in err, err
        assert process.returncode == status, err
        return out if status == 0 else err

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def stored(self, answer):
        return json.loads((self.folder / answer["result"]).read_text())

    def await_block(self, process):
        wait_for(lambda: self.journalled() or process.poll() is not None)
        assert process.poll() is None, process.communicate()[1]

    def files(self, suffix):
        return sorted(self.folder.glob(f"data/**/*{suffix}"))

    def journalled(self):
        return sum(max(0, file.read_bytes().count(b"\n") - 2) for file in self.files(".journal"))

    def processes(self):
        """Those that work in this user's scratch folder, which only its runs start."""
        found = psutil.process_iter(["cwd", "name"])
        return [each for each in found if (each.info["cwd"] or "").startswith(str(self.scratch))]

    def leftovers(self):
        return list(self.scratch.glob("*/*"))


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path)
    yield user
    for process in user.started:
        process.kill()
        process.communicate()
    wait_for(lambda: not user.processes(), seconds=10)
    shutil.rmtree(user.scratch, ignore_errors=True)


@pytest.fixture(scope="session")
def quick(tmp_path_factory):
    """One real, short run of the oltp study: its user, and what it printed."""
    user = User(tmp_path_factory.mktemp("quick"))
    return user, user.json("run", "oltp", "--budget", "8s")


@pytest.fixture(scope="session")
def pages(quick, tmp_path_factory):
    """The built site's filled-in templates, with that run and a contributor's among the results."""
    user, answer = quick
    folder = tmp_path_factory.mktemp("site")
    for source in (ROOT / "docs", ROOT / "data", user.folder / "data"):
        shutil.copytree(source, folder / source.name, dirs_exist_ok=True)
    shutil.copy(ROOT / "mkdocs.yml", folder)
    contributed = user.stored(answer)
    contributed["machine"] |= {"cpu": HOSTILE, "cores": 2, "memory_gib": 64, "virtual": True}
    contributed["experiment"] |= {"profile": HOSTILE, "title": HOSTILE, "notes": [f"\n\n{HOSTILE}"]}
    (folder / "data/results/other/oltp").mkdir(parents=True)
    (folder / "data/results/other/oltp/1.json").write_text(json.dumps(contributed))
    subprocess.run([sys.executable, "-m", "dbproof.render.site"], cwd=folder, check=True)
    return folder / "build/docs"
