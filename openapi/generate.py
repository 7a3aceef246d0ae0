"""Write openapi.json from the code. `make openapi` runs this."""

import json
from pathlib import Path

from leastwise.web.app import ENDPOINTS
from leastwise.web.openapi import document

Path(__file__).with_name("openapi.json").write_text(json.dumps(document(ENDPOINTS), indent=2) + "\n")
