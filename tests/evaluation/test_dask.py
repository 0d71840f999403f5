import itertools
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client, Security

from harness import LADDER, Plays, has_ended, wait_until
from manual import blocks
from sparse_bandit_envs import InputError
from sparse_bandit_eval import evaluate
from sparse_bandit_eval.running import cluster as on_cluster
from sparse_bandit_eval.running.sandbox import Job
from sparse_bandit_eval.study.tasks import Task, pack_agent, pack_env
from support import COMMAND
from test_evaluate import ENVS, FINITE, Constant, by_hand
from test_processes import SPINNER, spinning

SLURM, RUNNING = (block.code for block in blocks("docs/how-to/clusters.md") if block.run_by)


class Slow(Constant):
    def observe(self, features, reward):
        time.sleep(0.002)


def test_a_tls_cluster_gives_the_same_numbers_whatever_is_lost(client):
    results = evaluate(ENVS, {"estc": "estc", "lints": "lints"}, seeds=3, client=client)
    assert results.runs["regret"].tolist() == by_hand(ENVS, ["estc", "lints"], 3)

    agents = {trouble: {"id": Constant, "trouble": trouble} for trouble in ("exit", "hang")}
    results = evaluate({"env": FINITE}, agents, seeds=3, client=client, timeout=2)
    assert results.runs["status"].tolist() == ["ok", "failed", "ok"] * 2

    victim = next(iter(client.run(os.getpid).values()))
    killer = threading.Timer(1.0, os.kill, [victim, signal.SIGKILL])
    killer.start()
    results = evaluate({"env": FINITE}, {"slow": Slow}, seeds=60, client=client)
    assert killer.finished.is_set()
    assert results.runs["regret"].tolist() == by_hand({"env": FINITE}, [Constant], 60)


def test_a_client_without_the_certificate_is_refused(client):
    with pytest.raises(OSError):
        Client(client.scheduler.address, security=Security.temporary(), timeout=1, set_as_default=False)


def test_a_worker_keeps_its_own_libraries_and_variables(client, monkeypatch):
    def agent(problem, rng):
        assert "ONLY_ON_THE_CLIENT" not in os.environ
        assert not any("elsewhere" in folder for folder in sys.path)
        return Plays(problem, rng)

    monkeypatch.setenv("ONLY_ON_THE_CLIENT", "1")
    monkeypatch.syspath_prepend(Path(pd.__path__[0]).parent / "elsewhere")
    assert not evaluate({"e": LADDER}, {"a": agent}, 1, client=client).failed
    task = Task(pack_env("Finite", {})[0], pack_agent("", Plays, {}, {}), installation="another")
    with on_cluster.cluster(client) as pool:
        ((_, played),) = filter(None, pool([Job("", 0, task)], 1))
    assert "other code or library versions" in played.outcome.message


def test_ctrl_c_ends_the_runs_that_the_manuals_command_began_on_the_cluster(client, tmp_path):
    (tmp_path / "mine.py").write_text(SPINNER)
    (tmp_path / "study.toml").write_text('seeds = 1\n[envs]\ne = "Finite"\n[agents]\na = "mine.py:Agent"\n')
    for name, field in {"ca.pem": "ca_file", "client.pem": "client_cert", "client.key": "client_key"}.items():
        (tmp_path / name).write_text(getattr(client.security, f"tls_{field}"))
    script, count = re.subn(r"tls://\S+", client.scheduler.address, RUNNING)
    assert count == 1
    with subprocess.Popen(
        ["sh", "-c", script.replace("sparse-bandits", f"exec {shlex.join(COMMAND)}")],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        worker = spinning(tmp_path)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate()[1]
    wait_until(lambda: has_ended(worker))


def test_an_empty_cluster_is_named_and_a_lost_scheduler_gets_a_message(capsys, tmp_path):
    def pull_the_plug():
        wait_until(lambda: "no workers" in capsys.readouterr().err)
        scheduler.kill()

    file = tmp_path / "scheduler.json"
    options = [
        "--host",
        "127.0.0.1",
        "--port",
        "0",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        file,
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "dask", "scheduler", *options], stderr=subprocess.DEVNULL
    ) as scheduler:
        try:
            wait_until(lambda: file.exists() and file.read_text().endswith("}"))
            with Client(scheduler_file=str(file), timeout=2, set_as_default=False) as client:
                threading.Thread(target=pull_the_plug).start()
                with pytest.raises(InputError, match="scheduler was lost"):
                    evaluate({"e": LADDER}, {"a": "uniform"}, 2, client=client)
        finally:
            scheduler.kill()


def test_a_dropped_count_of_the_workers_does_not_end_the_study(client, monkeypatch):
    def dropped(**_):
        raise BrokenPipeError

    monkeypatch.setattr(client, "nthreads", dropped)
    assert evaluate({"e": LADDER}, {"a": Plays}, 2, client=client).runs["regret"].tolist() == [0, 0]


def test_a_large_cluster_always_has_more_runs_than_threads(client, monkeypatch):
    submitted, submit = itertools.count(1), client.submit
    task, waiting = Task(pack_env("Finite", {"horizon": 1, "d": 2})[0], pack_agent("", Plays, {}, {})), []
    monkeypatch.setattr(client, "nthreads", lambda **_: {"worker": 64})
    monkeypatch.setattr(client, "submit", lambda *a, **k: waiting.append(next(submitted)) or submit(*a, **k))
    with on_cluster.cluster(client) as pool:
        for ended, _ in enumerate(itertools.islice(filter(None, pool([Job("", 0, task)] * 9999, 9999)), 300)):
            assert 128 < waiting[-1] - ended < 1000


def test_the_manuals_slurm_recipe_runs_over_tls(tmp_path):
    """A stand-in for sbatch starts each job here, and everything listens on loopback."""
    recipe = SLURM.replace("jobs=64", "jobs=1").replace('interface="ib0"', 'interface="lo"')
    (tmp_path / "study.toml").write_text('seeds = 2\n[envs]\ne = "Finite-v0"\n[agents]\nu = "uniform"\n')
    (tmp_path / "sbatch").write_text('#!/bin/sh\ncp "$1" job.sh\nsh job.sh >/dev/null 2>&1 &\necho $!\n')
    (tmp_path / "scancel").write_text('#!/bin/sh\nkill "$1" 2>/dev/null\ntrue\n')
    for name in ("sbatch", "scancel"):
        (tmp_path / name).chmod(0o755)
    variables = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run(
        [sys.executable, "-c", recipe], cwd=tmp_path, env=variables, capture_output=True, timeout=200
    )
    assert done.returncode == 0, done.stderr.decode()
    assert "tls://127.0.0.1" in (tmp_path / "job.sh").read_text()
    assert pd.read_csv(tmp_path / "results/study/runs.csv")["status"].tolist() == ["ok", "ok"]
