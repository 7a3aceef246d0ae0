"""Write openapi.json and the stubs of the Python calls from the code. `make openapi` runs this."""

import json
from pathlib import Path

from leastwise.methods.stubs import stubs
from leastwise.web import create_app

Path(__file__).with_name("openapi.json").write_text(json.dumps(create_app().openapi(), indent=2) + "\n")
for path, text in stubs().items():
    path.write_text(text)
