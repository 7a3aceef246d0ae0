import pytest
from leastwise.catalog import OPERATIONS


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_the_flags_of_an_entry_are_options_of_its_request(operation):
    assert operation.options_type.model_fields.keys() <= operation.request_type.model_fields.keys()
    assert (operation.result_type is None) == (operation.method == "DELETE")
