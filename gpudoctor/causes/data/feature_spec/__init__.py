"""The parse spec does not match the stored Example."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import LIKELY, PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.data.shared.spec_faults import dtype_at, entries_in_use, faults_of
from gpudoctor.core.wording import count, listing
from gpudoctor.scene.dtypes import dtype_name

if TYPE_CHECKING:
    from gpudoctor.probes.examples import Contents
    from gpudoctor.scene.scene import Scene

_MISSING = "The spec asks for `{key}`, which a record does not hold"
_NOT_ONE = "Input serialized must be a scalar"
_LENGTH = "`{key}` is stored with another number of values, or another type, than the spec asks for"
_USE_ITS_KEY = (
    "Use the keys that the records hold, or give that feature a `default_value`. "
    "`tf.train.Example.FromString(record)` shows them."
)
_USE_ITS_TYPE = (
    "Give the feature its stored type in the spec (`tf.int64`, `tf.float32` or `tf.string`), and cast after parsing."
)
_USE_ITS_LENGTH = (
    "Give `FixedLenFeature` the stored number of values and type, or use `VarLenFeature` if the number varies."
)
_AS_WRITTEN = (
    "Read the bytes with the dtype that they were written in: `parse_tensor` after `serialize_tensor`, "
    "and `decode_raw` after `tobytes`."
)


def _examine(scene: Scene, match: Match) -> Finding | None:
    from gpudoctor.causes.data.feature_spec.parser_input import examine_batched_records, find_unopened
    from gpudoctor.causes.data.shared.stored_arrays import examine_raw_bytes
    from gpudoctor.probes.examples import contents_of
    from gpudoctor.scene.data_files import pipelines
    from gpudoctor.scene.record_files import record_files

    if match.text.lower().startswith("type mismatch"):
        return _examine_parse_tensor(scene, match)
    if scene.report.has(_NOT_ONE):
        return examine_batched_records(scene.code)
    # Test records differ from those of the training set that the same statement has made.
    datasets = scene.datasets[:1] if scene.datasets and not scene.is_training else pipelines(scene)
    paths = list(record_files(scene, datasets))
    if not paths:
        return find_unopened(scene)
    if scene.code.calls("parse_single_sequence_example", "parse_sequence_example"):
        return None
    if scene.report.has("Input to DecodeRaw", "as TensorProto") and (raw := examine_raw_bytes(scene.code, paths)):
        return raw
    contents = contents_of(paths, scene.budget)
    return _compare_with_the_spec(scene, match, datasets, paths, contents) if contents.records else None


def _compare_with_the_spec(
    scene: Scene, match: Match, datasets: list[Any], paths: list[str], contents: Contents
) -> Finding:
    from gpudoctor.causes.data.feature_spec.other_reader import use_other_reader
    from gpudoctor.causes.data.feature_spec.spec_changes import spec_fix

    read = f"{'' if contents.complete else 'the first '}{count(contents.records, 'record')}"
    if not contents.features:
        return Finding(
            f"The records in `{paths[0]}` are no `tf.train.Example`", [f"None of {read} parses as one."], probed=True
        )
    held = listing((f"`{key}` {stored}" for key, stored in sorted(contents.features.items())), 20)
    evidence = f"Stored in {read}: {held}."
    faults = faults_of(entries_in_use(scene.code, datasets), contents)
    faults.sort(key=lambda fault: fault.entry.key != match.fields.get("key"))
    show = scene.code.investigate("Show the first record", _show_a_record(scene, paths[0]))
    if not faults:
        return Finding(evidence=[evidence], fixes=[show], settles=False)
    lacks_only_keys = all(fault.kind == "absent" for fault in faults)
    switch = use_other_reader(scene, faults[0].entry, contents, paths) if lacks_only_keys else None
    return Finding(
        faults[0].sentence,
        [*(f"{fault.sentence}." for fault in faults[1:6]), evidence],
        [switch or spec_fix(scene, faults, contents) or show],
        set_in=faults[0].entry.site.location,
        probed=True,
    )


def _examine_parse_tensor(scene: Scene, match: Match) -> Finding | None:
    code, tf = scene.code, scene.code.spell("tensorflow")
    stored, asked = (dtype_name(match[name]) for name in ("stored", "asked"))
    out_types = [(call, call.argument("out_type", 1)) for call in code.calls("parse_tensor")]
    wrong = [(call, dtype) for call, dtype in out_types if dtype and dtype_at(code, dtype) == asked]
    if len(wrong) != 1:
        return None
    call, dtype = wrong[0]
    keeps_values = asked.startswith("float") or ("int" in stored and asked == "int64")
    cast = call.wrap(f"{tf}.cast(", f", {dtype.text})") if keeps_values and stored != "string" else []
    fix = code.fix("Parse the tensor as it was stored, and run again", dtype.replace(f"{tf}.{stored}"), cast)
    headline = f"A tensor was serialized as {stored}, but `parse_tensor` is asked for {asked}"
    return Finding(headline, fixes=[fix], set_in=call.location)


def _show_a_record(scene: Scene, path: str) -> str:
    from gpudoctor.scene.record_files import stored_compressions

    tf, compression = scene.code.spell("tensorflow"), stored_compressions(scene, [path]).get(path, "")
    return (
        f"record = next(iter({tf}.data.TFRecordDataset({path!r}, {compression!r}))).numpy()\n"
        f"for key, feature in sorted({tf}.train.Example.FromString(record).features.feature.items()):\n"
        "    print(key, ' '.join(str(feature).split())[:100])"
    )


CAUSE = Cause(
    id="data.feature-spec",
    summary="The parse spec does not match what the records hold",
    explanation="`FixedLenFeature` needs the stored key, the stored type (int64, float32 or string) and the exact "
    "number of values, in every record.",
    check="Print one record with `tf.train.Example.FromString(record)`, and compare it with the spec.",
    remedies=[
        "Use the stored key, type and length. Cast or reshape after parsing.",
        "For a length that varies, use `VarLenFeature`, or `FixedLenSequenceFeature([], dtype, allow_missing=True)`.",
        "For an array stored as bytes, parse a `tf.string`, then call `tf.io.parse_tensor` or `tf.io.decode_raw`.",
        "Test records often have no label: give them a spec of their own.",
    ],
    signs=[
        Sign(
            "Feature: {key} (data type: {dtype}) is required but could not be found",
            PROOF,
            _MISSING,
            advice=_USE_ITS_KEY,
        ),
        Sign("Feature{ list|:} {key} is required but could not be found", PROOF, _MISSING, advice=_USE_ITS_KEY),
        Sign("is required but could not be found", STRONG, advice=_USE_ITS_KEY),
        Sign(
            "Key: {key}. … Data types dont match. Data type: {stored} but expected type: {asked}",
            PROOF,
            "`{key}` is stored as {stored}, but the spec asks for {asked}",
            advice=_USE_ITS_TYPE,
        ),
        Sign(
            "Key: {key}{.|,} … Data types dont match. Expected type: {asked}",
            PROOF,
            "`{key}` is not stored as {asked}, which the spec asks for",
            advice=_USE_ITS_TYPE,
        ),
        Sign("Data types dont match. {Data|Expected} type", STRONG, advice=_USE_ITS_TYPE),
        Sign("Key: {key}. Cant parse serialized Example", PROOF, _LENGTH, advice=_USE_ITS_LENGTH),
        Sign("Cant parse serialized Example", STRONG, advice=_USE_ITS_LENGTH),
        Sign(
            "Key: {key}{.|,} … values != expected. Values size: {stored:int} but output shape: {asked:shape}",
            PROOF,
            "`{key}` holds {stored} values, but the spec asks for the shape {asked}",
            advice=_USE_ITS_LENGTH,
        ),
        Sign(
            "Number of {int64|float|bytes} values {!= expected|is not a multiple of stride}",
            STRONG,
            advice=_USE_ITS_LENGTH,
        ),
        Sign("Unexpected number of elements in feature {key}", STRONG, _LENGTH, advice=_USE_ITS_LENGTH),
        Sign("Inconsistent {max |}number of elements for feature {key}", STRONG, _LENGTH, advice=_USE_ITS_LENGTH),
        Sign("Could not parse example input", STRONG, "A record is no `tf.train.Example`"),
        Sign("Invalid protocol message input, example id", STRONG, "A record is no `tf.train.SequenceExample`"),
        Sign(
            "Type mismatch between parsed tensor ({stored}) and dtype ({asked})",
            STRONG,
            "A tensor was serialized as {stored}, but `parse_tensor` is asked for {asked}",
            advice=_AS_WRITTEN,
        ),
        Sign(
            "Input to DecodeRaw has length",
            STRONG,
            "The stored bytes are not of the dtype that `decode_raw` is given",
            advice=_AS_WRITTEN,
        ),
        Sign(
            "Could not parse serialized as TensorProto",
            STRONG,
            "A feature was not written with `serialize_tensor`",
            advice=_AS_WRITTEN,
        ),
        Sign(
            _NOT_ONE,
            STRONG,
            "`parse_single_example` is given a batch: batch after `map`, or use `parse_example`",
            advice="Call `batch` after `map`, or parse with `tf.io.parse_example`.",
        ),
        Sign("{Type mismatch between parsed tensor|values != expected}", LIKELY, advice=_USE_ITS_LENGTH),
        Sign("Feature: … (data type: …) is required", LIKELY, advice=_USE_ITS_KEY),
        Sign(
            "Error parsing message with type tensorflow.{Sequence|}Example",
            STRONG,
            "A record is not a `tf.train.Example`",
        ),
    ],
    examine=_examine,
)
