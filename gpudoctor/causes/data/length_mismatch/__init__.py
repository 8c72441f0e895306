"""Inputs and labels differ in length."""

from __future__ import annotations

from gpudoctor.causes.cause import LIKELY, PROOF, STRONG, Cause, Sign
from gpudoctor.causes.data.length_mismatch.lengths import examine_lengths

_SAYS = "The inputs have {x} samples, but the labels have {y}"

CAUSE = Cause(
    id="data.length-mismatch",
    summary="The inputs and the labels have different numbers of samples",
    explanation="Row i of the inputs belongs to row i of the labels, so their first axes must be equally long.",
    check="Print the shape of each array, and follow the shorter one back to where it lost rows.",
    remedies=[
        "Check the pairs: `train_test_split` returns `X_train, X_test, y_train, y_test`, in that order.",
        "Drop, filter or window the rows of the inputs and the labels together.",
        "Check each `reshape(-1, …)`: wrong sizes change the number of samples. Pass one array, not a list of samples.",
        "Do not cut the longer array to fit: the rows would no longer belong together.",
    ],
    is_narrow=True,
    signs=[
        Sign("x sizes: {x:int} y sizes: {y:int}", PROOF, _SAYS, lambda match: match["x"] != match["y"]),
        Sign("Data cardinality is ambiguous"),
        Sign("Make sure all arrays contain the same number of samples"),
        Sign("Please provide data which shares the same first dimension"),
        Sign("Found {x:int} input samples and {y:int} target samples", PROOF, _SAYS),
        Sign("arrays {(x) |(y) |}should have the same number of samples"),
        Sign(
            "Dimensions {x:int} and {y:int} are not compatible",
            STRONG,
            "The arrays sliced into one data set have {x} and {y} rows",
            lambda match: match.report.ran_through("from_tensor_slices"),
        ),
        Sign(
            "Dimensions {x:int} and {y:int} are not compatible",
            LIKELY,
            "Arrays that must be equally long have {x} and {y} rows",
        ),
        Sign(
            "y (labels) should have the same length. Found: x.shape = {x:shape}, y.shape = {y:shape}",
            PROOF,
            "The images are {x}, but the labels are {y}",
        ),
        Sign("(images tensor) and {y (labels)|sample_weight} should have the same length"),
        Sign("All of the arrays in x should have the same length"),
        Sign(
            "Data and targets have to be of same length. Data length is {x:int} while target length is {y:int}",
            PROOF,
            _SAYS,
        ),
        Sign(
            "len(labels) is {y:int} while we found {x:int} files",
            PROOF,
            "The folder holds {x} files, but there are {y} labels",
        ),
        Sign("of NumPy arrays with different lengths", STRONG, generic=True),
        Sign("All tensors in the input must have the same size in the 0th dimension", STRONG),
        Sign("All components must have the same size in the 0th dimension", STRONG),
        Sign("ValueError: Dimensions … and … are not compatible", LIKELY, gives_way=True),
        Sign("{Data and targets have to be of same length|to have the same size as the number of files in the}"),
    ],
    examine=examine_lengths,
)
