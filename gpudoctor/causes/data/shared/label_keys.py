"""The keys under which people keep a label."""

import re

LABEL_KEY = re.compile(r"label|target|class|^y$", re.IGNORECASE)
