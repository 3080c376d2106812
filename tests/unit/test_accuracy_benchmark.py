from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from benchmarks.accuracy import autoscaling, forecast, packed, requests, service
from benchmarks.accuracy.__main__ import main
from benchmarks.accuracy.peers import PEERS, crane, krr, vpa
from benchmarks.accuracy.requests import DEFAULT, Comparison, Score
from benchmarks.accuracy.traces import SOURCES, Source, Traces, load
from sizewright.base.units import CPU, MEMORY, MIB

HOUR = 3600


def test_risk_is_time_for_cpu_and_days_for_memory() -> None:
    actual = np.array([[1.0] * 23 + [25.0] + [2.0] * 24 + [np.nan] * 24])
    assert requests.score(CPU, [4], actual, HOUR) == Score(2, 1 / 48)
    assert requests.score(MEMORY, [4], actual, HOUR) == Score(2, 1 / 2)


def test_the_peers_on_steady_usage() -> None:
    usage = np.array([0.25, np.nan] * 24)
    assert krr(CPU, usage, HOUR) == 0.25
    assert vpa(CPU, usage, HOUR) == pytest.approx(0.2584 * 1.15, rel=1e-3)
    assert crane(CPU, usage, HOUR) == pytest.approx(0.345)
    assert [formula(MEMORY, usage * MIB, HOUR) / MIB for formula in PEERS.values()] == pytest.approx([100, 250, 115])


def test_vpa_forgets_and_crane_weighs_by_value() -> None:
    usage = np.array([50.0] + [1.0] * (7 * 24 - 1))
    assert vpa(CPU, usage, HOUR) < 2 < 50 < crane(CPU, usage, HOUR)


def test_the_test_days_do_not_reach_the_advice() -> None:
    usage = np.array([[1.0] * 48 + [2.0] * 24])
    result = requests.compare(Traces(Source("set", 2, 1, ""), HOUR, ["a"], usage, None, None), CPU, usage)
    assert result.trades[DEFAULT] == Score(1.15 / 2, 1)


def test_a_peer_is_compared_at_no_more_than_its_risk() -> None:
    curve = {0: Score(1, 0.1), 0.1: Score(2, 0.05), 0.2: Score(3, 0.01)}
    result = Comparison("set", CPU, {}, {}, {"P99": curve})
    assert result.leanest_within(0.09) == ("P99", 0.1, curve[0.1])
    assert result.leanest_within(0.001) is None


def test_a_whole_run(tmp_path: Path, capsys: pytest.CaptureFixture[str], monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(forecast, "NOISE_SEEDS", 1)
    monkeypatch.setattr(service, "SEEDS", range(1))
    usage = np.random.default_rng(0).uniform(1, 2, (2, 21 * 24))
    for source in SOURCES:
        np.savez(tmp_path / source.name, step=HOUR, names=["a", "b"], cpu=usage, memory=usage * 500 * MIB)
    np.savez(tmp_path / "worldcup98", step=HOUR, names=["a"], cpu=usage[:1])
    main([str(tmp_path), "--svg", str(tmp_path / "chart.svg")])
    printed = capsys.readouterr().out
    assert all(text in printed for text in (*PEERS, *(source.credit for source in SOURCES)))
    assert all(text in printed for text in ("3 steady loads", *autoscaling.FOUND_AS, *autoscaling.CREDITS.values()))
    assert {*PEERS, "default"} <= set(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())


def test_missing_traces_are_reported(tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> None:
    with pytest.raises(SystemExit):
        main([str(tmp_path)])
    assert "cannot read the traces" in capsys.readouterr().err


def test_servegen_is_split_in_days_of_its_own_step(tmp_path: Path) -> None:
    np.savez(tmp_path / "servegen", step=600, names=["a"], cpu=np.ones((1, 14 * 144)))
    traces = load(tmp_path, next(source for source in SOURCES if source.name == "servegen"))
    assert [part.shape for part in traces.split(traces.cpu)] == [(1, 10 * 144), (1, 4 * 144)]


def test_a_pod_is_short_only_above_its_request_on_a_full_node() -> None:
    actual = np.array([[3.0, 3.0, 1.0, 1.0], [0.5, 2.0, 2.0, 3.5]])
    assert packed.time_short(np.array([2.0, 2.0]), actual, 4, seed=0) == 2 / 8
