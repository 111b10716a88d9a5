import json
import re
import subprocess
from pathlib import Path

import pytest

_BIG = ["amazon", "cncf.kubernetes", "databricks", "google", "microsoft.azure", "slack", "snowflake"]
# These need one of their provider's extras, as they do on Airflow. So do many transfers to other systems.
_OPTIONAL = r"transfers|contrib|dataflow|leveldb|hooks\.duckdb|cortex_model"


@pytest.mark.timeout(900)
def test_the_big_providers_and_every_former_path_import(offline):
    command = [*offline, Path(__file__).with_name("every_module.py"), *_BIG]
    found = json.loads(subprocess.check_output(command, text=True).splitlines()[-1])
    assert found["failures"] == {}
    assert [module for module in found["optional"] if not re.search(_OPTIONAL, module)] == []
    assert found["tried"] - len(found["optional"]) > 800
