from tests.faults.checker import findings
from tests.faults.figures import what_never_happened
from tests.faults.run import fault_run


def test_one_fault_of_each_kind_loses_nothing(tmp_path):
    history = fault_run(tmp_path, seed=1)

    assert findings(history) == []
    assert what_never_happened(history) == []
