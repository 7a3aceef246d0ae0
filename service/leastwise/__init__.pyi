# Written by `make openapi` from the table of operations and the requests. Change those, not this file.

from leastwise.calls import Calls
from leastwise.client import Client as Client
from leastwise.report.results import Correlations as Correlations
from leastwise.schemas.results import FailedGroup as FailedGroup
from leastwise.report.results import Fit as Fit
from leastwise.report.results import Groups as Groups
from leastwise.errors import LeastwiseError as LeastwiseError
from leastwise.schemas.stored import ModelPage as ModelPage
from leastwise.notices import Notice as Notice
from leastwise.schemas.results import PredictResult as PredictResult
from leastwise.schemas.stored import StoredModel as StoredModel

_calls: Calls
fit = _calls.fit
predict = _calls.predict
correlation = _calls.correlation
update = _calls.update
merge = _calls.merge
list_models = _calls.list_models
get_model = _calls.get_model
put_model = _calls.put_model
delete_model = _calls.delete_model
