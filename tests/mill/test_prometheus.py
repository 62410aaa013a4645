import re
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import yaml

from tests.support.daemon import until
from tests.support.journals import STOP
from tests.support.panel import served
from tests.support.ports import free_port

RULES = Path(__file__).parents[2] / "config/prometheus/edged.rules.yml"
# For each alert: a series that is quiet and one that fires it, with any others that it needs.
CASES = {
    "LoomSilent": ('up{job="edged"}', "1x60", "0x60", {}),
    "StopWaiting": ("edged_stop_requested", "0x55 1x4", "1x60", {}),
    "ClothNotInspected": ("edged_uninspected_metres_total", "0+0.001x60", "0+0.1x60", {}),
    "FalseAlarmsOverBudget": (
        *("edged_false_alarms_total", "0+0.1x60", "0+0.5x60"),
        {"edged_false_alarm_budget": "5x60", "edged_cloth_metres_total": "0+1x60"},
    ),
    "LoomDiskFull": ('edged_alarm{code="disk_full"}', "0x60", "1x60", {}),
}


@pytest.mark.parametrize(
    "alert", [it["alert"] for it in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]]
)
def test_each_rule_fires_only_for_its_cause(tmp_path, alert):
    name, quiet, firing, others = CASES[alert]
    query = f'count(ALERTS{{alertname="{alert}", alertstate="firing"}}) or vector(0)'
    tests = [
        {
            "interval": "1m",
            "input_series": [
                {"series": k, "values": v} for k, v in (others | {name: values}).items()
            ],
            "promql_expr_test": [
                {"expr": query, "eval_time": "1h", "exp_samples": [{"labels": "{}", "value": n}]}
            ],
        }
        for n, values in enumerate((quiet, firing))
    ]
    (file := tmp_path / "test.yml").write_text(
        yaml.safe_dump({"rule_files": [str(RULES)], "tests": tests})
    )
    done = subprocess.run(["promtool", "test", "rules", file], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.long
def test_a_real_prometheus_reads_a_panel_and_raises_its_alerts(tmp_path):
    def asked(query):
        panel.status(stop=STOP, alarms=["disk_full"], false_alarms_per_100m=5)
        with suppress(httpx.TransportError, ValueError):
            answer = httpx.get(
                f"http://{listen}/api/v1/query", params={"query": query}, trust_env=False
            )
            return [each["metric"] for each in answer.json()["data"]["result"]]
        return []

    with served(tmp_path) as panel:
        panel.record([STOP])
        job = {"job_name": "edged", "static_configs": [{"targets": [panel.config.panel.listen]}]}
        every = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        settings = {"global": every, "rule_files": [str(RULES)], "scrape_configs": [job]}
        (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(settings))
        listen = f"127.0.0.1:{free_port()}"
        options = (
            f"--web.listen-address={listen}",
            "--storage.tsdb.path=data",
            "--config.file=prometheus.yml",
        )
        with subprocess.Popen(
            ["prometheus", *options], cwd=tmp_path, stderr=subprocess.DEVNULL
        ) as server:
            try:
                until(
                    lambda: (
                        {it["alertname"] for it in asked("ALERTS")}
                        == {"StopWaiting", "LoomDiskFull"}
                    )
                )
                for name in set(re.findall(r"edged_\w+", RULES.read_text())):
                    until(lambda: asked(name), 20)  # noqa: B023
            finally:
                server.terminate()
