"""The words by which people name the splits of their data."""

SPLIT_WORDS = {
    **dict.fromkeys(("train", "tr", "fit", "learn"), "training"),
    **dict.fromkeys(("val", "valid", "dev", "va"), "validation"),
    **dict.fromkeys(("test", "te", "holdout", "heldout", "eval"), "test"),
}
