"""A program on the client that OpenAPI Generator writes for Python."""

import json
import sys

from openapi_client import ApiClient, ApiException, Configuration, DefaultApi, FitRequest, PredictRequest

api = DefaultApi(ApiClient(Configuration(host=sys.argv[1])))

fit = api.fit(FitRequest(X=[[0], [0], [2], [2]], y=[0, 1, 3, 4]))
predicted = api.predict(PredictRequest.from_dict({"model": fit.model, "X": [[1], [2]]}))

table = {"x": [0, 0, 2, 2, 5], "y": [0, 1, 3, 4, 5], "g": ["a", "a", "a", "a", "b"]}
grouped = api.fit(FitRequest.from_dict({"data": table, "formula": "y ~ x", "by": ["g"]}))
groups = [group.coefficients or group.error.code for group in grouped.groups]

# Undefined numbers, several targets and every extra must be readable too.
extras = ["covariance", "fitted", "anova", "diagnostics", "influence"]
for y in ([5, 5, 5, 5], [[0, 5], [1, 5], [3, 5], [4, 5]]):
    assert api.fit(FitRequest(X=[0, 0, 2, 2], y=y, include=extras, hypotheses=["x1 = 0"])).anova.actual_instance

try:
    api.fit(FitRequest(X=[1, 2, 3], y=[1]))
except ApiException as error:
    refusal = json.loads(error.body)["code"]

found = {"coefficients": fit.coefficients, "predictions": predicted.predictions, "groups": groups, "refusal": refusal}
print(json.dumps(found))
