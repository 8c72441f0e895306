"""Only a derived cancellation is printed."""

from __future__ import annotations

from gpudoctor.causes.cause import POSSIBLE, Cause, Match, Sign

# How a worker reports that another one failed.
RELAYS = (
    "Collective ops is aborted by",
    "Error reported from /job:",
    "stopped sending heartbeats",
    "heartbeat timeout",
    "Additional GRPC error information",
    "failed to connect to all addresses",
    "{Socket closed|Connection reset by peer}…{grpc|node|Op:}",
    "cluster check alive failed",
    "Collective has timed out",
    "Stream removed…grpc",
)
# Below every sign of a real cause, which is what the user needs.
_CANCELLATIONS = (
    "RecvAsync is cancelled",
    "{Operation|Iterator|Loop execution|Step|Run call|Dequeue operation|Enqueue operation|Function} was cancelled",
    "Session has been closed",
)


def _says_relayed(match: Match) -> str:
    worker = match.report.find("{reported from|heartbeats):|target} /job:{job}/{replica:0/|}task:{task:int}")
    who = f"`{worker['job']}` {worker['task']}" if worker else "Another worker"
    return f"{who} failed or went away, and this error only follows from that"


def _is_a_failure(match: Match) -> bool:
    """TensorFlow also logs cancellations when it shuts an iterator down in good order."""
    harmless = match.report.has("Error occurred when finalizing GeneratorDataset", "does not indicate an error")
    return match.passage.kind == "error" or not harmless


CAUSE = Cause(
    id="runtime.cancelled",
    summary="This is only a cancellation: something else failed first",
    explanation="When one op or worker fails, TensorFlow cancels the others, and sometimes reports one of those.",
    check="Look for an earlier error in the native log, or in the other workers' logs. If a cuDNN LSTM or GRU was "
    "running, the usual causes are GPU memory and rows that are all padding.",
    remedies=[
        "Read the native log from before this error: the first `OP_REQUIRES failed` or `StartAbort` line is the cause.",
        "For a job with several workers, run `gpudoctor explain` on all their logs together.",
        "Run one step with `run_eagerly=True`, so that the first error is the one raised.",
    ],
    is_narrow=True,
    signs=[
        *(
            Sign(
                cancellation, POSSIBLE, when=_is_a_failure, generic=not cancellation.startswith("Recv"), gives_way=True
            )
            for cancellation in _CANCELLATIONS
        ),
        Sign("StartAbort {Cancelled|CANCELLED}: [_Derived_]", POSSIBLE, gives_way=True),
        Sign("CancelledError", POSSIBLE, generic=True, gives_way=True),
        *(
            Sign(
                relay, POSSIBLE, _says_relayed, generic="ollective" not in relay and "job:" not in relay, gives_way=True
            )
            for relay in RELAYS
        ),
        Sign("Horovod has been shut down", POSSIBLE, _says_relayed, gives_way=True),
        Sign(
            "{UnavailableError: Socket closed|UnavailableError: OS Error"
            "|expects a different device incarnation|Possibly, this master has restarted}",
            POSSIBLE,
            _says_relayed,
            generic=True,
            gives_way=True,
        ),
    ],
)
