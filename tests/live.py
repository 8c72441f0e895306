"""Work a kernel's buttons without a browser."""

import html
import json
import re
import uuid
from pathlib import Path

WIDGET = "application/vnd.jupyter.widget-view+json"
# As a Jupyter server names it. Without this, a test's kernel has no page that could reach it, and shows widgets.
AS_IF_SERVED = f"get_ipython().kernel.parent.connection_file = 'kernel-{uuid.uuid4()}.json'"
SET_UP = f"""
import sys, threading, ipywidgets
sys.path.append({str(Path(__file__).parent)!r})
from records import *
"""


def click(kernel, result, label):
    """Click the button of this label that was made while `result` ran."""
    opened = result.outputs("comm_open")
    if not opened:
        (payload,) = re.findall('data-payload="(.*?)"', "".join(result.shown("text/html")))
        target = json.loads(html.unescape(payload))["target"]
        content = {"comm_id": uuid.uuid4().hex, "target_name": target, "data": {"button": label}}
        kernel.client.shell_channel.send(kernel.client.session.msg("comm_open", content))
        return
    (comm_id,) = [each["comm_id"] for each in opened if each["data"]["state"].get("description") == label]
    content = {"comm_id": comm_id, "data": {"method": "custom", "content": {"event": "click"}}}
    kernel.client.shell_channel.send(kernel.client.session.msg("comm_msg", content))


def live_counts(kernel):
    """How many widgets, refreshing threads, comm targets and cell hooks the kernel holds."""
    return kernel.value(
        "[len(getattr(ipywidgets.widgets.widget, '_instances', None) or ipywidgets.Widget.widgets),"
        " sum(thread.name == 'gpudoctor-live' for thread in threading.enumerate()),"
        " sum(name.startswith('gpudoctor') for name in get_ipython().kernel.comm_manager.targets),"
        " len(get_ipython().events.callbacks['pre_run_cell'])]"
    )
