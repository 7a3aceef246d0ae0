"""Write openapi.json from the code. `make openapi` runs this."""

import json
from pathlib import Path

from leastwise.web import create_app

Path(__file__).with_name("openapi.json").write_text(json.dumps(create_app().openapi(), indent=2) + "\n")
