"""The Python API: `leastwise.fit` and its kin are the methods of an `InProcess`."""

from typing import Any

from leastwise.catalog import Operation, StoreOperation
from leastwise.cluster import with_chunks
from leastwise.methods import Methods
from leastwise.schemas.arguments import as_options, document_of, plain


class InProcess(Methods):
    """The operations, carried out here."""

    def _call(self, operation: Operation, path: dict[str, str], given: dict[str, Any]) -> Any:
        convert = document_of if isinstance(operation, StoreOperation) else plain
        options = as_options(given, operation.arguments, convert)
        if operation.streams:
            options = with_chunks(options)
        return operation.run(operation.request_type.parse(options), None, None, **path)
