"""Results change only with the results version. Never edit a value in tests/stored/results-N.json."""

import json
import os
import platform
import subprocess
import sys

import pytest

from overtune_runner.core.versions import RESULTS_VERSION
from overtune_runner.execution.process import WORKER_ENVIRONMENT
from support import ROOT

RECORDED = ROOT / f"tests/stored/results-{RESULTS_VERSION}.json"
# Each library then takes its code for a processor from before AVX, which rounds differently.
OLD_PROCESSOR = {
    "OPENBLAS_CORETYPE": "Nehalem",
    "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR",
    "NUMBA_CPU_NAME": "generic",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-AVX,-AVX512F",
}


def results(script=("-m", "golden"), **environment):
    environment = os.environ | WORKER_ENVIRONMENT | {"PYTHONPATH": f"{ROOT}:{ROOT}/tests"} | environment
    return json.loads(subprocess.check_output([sys.executable, *script], env=environment))


def changed(found):
    recorded = json.loads(RECORDED.read_text())
    close = {name: pytest.approx(value, rel=1e-4) for name, value in recorded.items() if isinstance(value, float)}
    return {name for name in found | recorded if found.get(name) != (recorded | close).get(name)}


def test_results_are_those_of_this_results_version():
    found = results()
    if os.environ.get("UPDATE_GOLDEN"):
        # It only adds, so a changed result cannot be recorded under the old version.
        RECORDED.write_text(
            json.dumps(found | json.loads(RECORDED.read_text() if RECORDED.exists() else "{}"), indent=1)
        )
    assert not changed(found), "Raise RESULTS_VERSION if this is meant, and then run this test with UPDATE_GOLDEN=1."


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 processor")
def test_another_processor_gives_the_same_results(tmp_path):
    assert not changed(results(**OLD_PROCESSOR, NUMBA_CACHE_DIR=str(tmp_path)))


@pytest.mark.slow
def test_a_changed_range_setting_or_learner_is_noticed():
    script = """
import json, golden
from overtune_runner.optimizers import dehb, local_search
from overtune_runner.space import component, learners

learners.LEARNERS["ARDRegression"].parameters["threshold_lambda"] = component.Range(1e4, 1e5)
learners.LEARNERS["Lasso"].build.__closure__[0].cell_contents = learners.linear_model.Ridge
local_search.PLATEAU_STEPS, dehb.CROSSOVER = 9, 0.6
print(json.dumps(golden.results()))
"""
    noticed = changed(results(("-W", "ignore", "-c", script)))
    assert noticed >= {"regression space", "regression learner=Lasso", "search by bo", "search by dehb"}
    assert not noticed & {"search by random", "binary space", "regression learner=Ridge"}
