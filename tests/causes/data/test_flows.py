"""`flow_from_dataframe` and `flow_from_directory`, whose faults show as a refusal or as an empty generator."""

import pytest
from data_files import PHOTOS
from scenarios import DATA, FOLDERS, Scenario, each

import gpudoctor

SETUP = (
    PHOTOS
    + """
maker = tf.keras.preprocessing.image.ImageDataGenerator()
SIZE = (8, 8)
shades = stack((8, 8, 3), layers.GlobalAveragePooling2D())
"""
)


def flow(cells, says, check):
    return Scenario(cells, says, check, SETUP, needs="scipy")


REFUSED = {
    "numbers in a helper that makes every generator": flow(
        """
        def make(table, shuffle):
            return maker.flow_from_dataframe(table, "train", "file", "label", target_size=SIZE, class_mode="sparse",
                                             shuffle=shuffle)
        --
        train, valid = make(df[:8], True), make(df[8:], False)
        classifier().fit(train, validation_data=valid)
        """,
        "takes only strings|`label`",
        "seen(train, valid) == photos() and df.label.dtype.kind == 'i'",
    ),
    "a split that lacks a class": flow(
        """
        class CFG:
            target, mode = "label", "sparse"
        first, second = df[df.label < 2], df[df.label == 2]
        --
        common = dict(directory="train", x_col="file", y_col=CFG.target, class_mode=CFG.mode, target_size=SIZE)
        train = maker.flow_from_dataframe(first, **common)
        valid = maker.flow_from_dataframe(second, **common)
        """,
        "takes only strings",
        "seen(train, valid) == photos()",
    ),
    "more than ten classes, in a fold loop": flow(
        """
        df["label"] = df.id - 101
        --
        folds = []
        for fold in range(2):
            rows = df[df.id % 2 == fold]
            folds.append(maker.flow_from_dataframe(rows, "train", x_col="file", y_col="label", target_size=SIZE))
        """,
        "takes only strings",
        "all(y.argmax() == x[0, 0, 0] - 101 for batches in folds for x, y in zip(*batches[0])) and len(folds) == 2",
    ),
    "labels from 1 are decoded again": flow(
        """
        df["label"] += 1
        --
        train = maker.flow_from_dataframe(df, "train", "file", "label", target_size=SIZE)
        model = classifier(loss="categorical_crossentropy")
        model.fit(train)
        test = maker.flow_from_dataframe(test_df, "test", "file", class_mode=None, target_size=SIZE, shuffle=False)
        scores = model.predict(test)
        test_df["label"] = scores.argmax(axis=1)
        """,
        "numbers the classes from 0",
        "test_df.label.tolist() == (scores.argmax(axis=1) + 1).tolist()",
    ),
    "labels from 1 keep their numbers if the model has room": flow(
        """
        df["label"] += 1
        --
        train = maker.flow_from_dataframe(df, "train", "file", "label", target_size=SIZE, class_mode="sparse")
        classifier(4).fit(train)
        """,
        "takes only strings",
        "seen(train) == list(zip(df.id, df.label))",
    ),
    "ids and labels that are both numbers, for training and test": flow(
        """
        test_df["id"] = test_df.stem.astype(int)
        --
        train = maker.flow_from_dataframe(df, "train", "id", "label", target_size=SIZE, class_mode="sparse")
        test = maker.flow_from_dataframe(test_df, "test", "id", target_size=SIZE, class_mode=None)
        found = shades.predict(test)[:, 0]
        """,
        "train/101.png",
        "seen(train) == photos() and found.tolist() == test_df.id.tolist()",
    ),
    "names that are Path objects": flow(
        """
        df["path"] = [pathlib.Path("train") / file for file in df.file]
        --
        train = maker.flow_from_dataframe(df, x_col="path", y_col="kind", target_size=SIZE, class_mode="sparse")
        """,
        "not as strings",
        "seen(train) == photos()",
    ),
    "a measure stays a number": flow(
        """
        df["age"] = df.id / 2
        --
        train = maker.flow_from_dataframe(df, "train", "file", "age", target_size=SIZE, shuffle=False)
        """,
        "`age`",
        "train[0][1].tolist() == df.age.tolist()",
    ),
    "a column for each label": flow(
        """
        df["odd"], df["big"] = df.id % 2, (df.id > 105) * 1
        TARGETS = ["odd", "big"]
        --
        train = maker.flow_from_dataframe(df, "train", "file", TARGETS, target_size=SIZE, shuffle=False)
        """,
        "2 columns",
        "np.array_equal(train[0][1], df[TARGETS])",
    ),
    "a test table without labels, through the helper for training": flow(
        """
        def make(table, folder="train"):
            return maker.flow_from_dataframe(table, folder, "file", "kind", target_size=SIZE, class_mode="sparse")
        train = make(df)
        --
        found = shades.predict(make(test_df, "test"))[:, 0]
        """,
        "has no column `kind`",
        "found.tolist() == [113, 114, 115, 116] and seen(make(df)) == photos() and make(df).shuffle",
    ),
}

EMPTY = {
    "ids without their extension, in shared arguments": flow(
        """
        halves = tf.keras.preprocessing.image.ImageDataGenerator(validation_split=0.5)
        common = {"dataframe": df, "directory": "train", "x_col": "stem", "y_col": "kind", "class_mode": "sparse"}
        train = halves.flow_from_dataframe(subset="training", target_size=SIZE, **common)
        valid = halves.flow_from_dataframe(subset="validation", target_size=SIZE, **common)
        model = classifier()
        --
        model.fit(train, validation_data=valid)
        """,
        "found no images|train/101.png",
        "seen(train, valid) == photos() and df.stem[0] == '101'",
    ),
    "the files are one folder further down": flow(
        """
        os.renames("train", "input/images")
        ROOT = "input"
        --
        train = maker.flow_from_dataframe(df, ROOT, "file", "kind", target_size=SIZE, class_mode="sparse")
        classifier().fit(train)
        """,
        "input/images/101.png",
        "seen(train) == photos() and ROOT == 'input'",
    ),
    "the files are in a folder for each class": flow(
        """
        for file, kind in zip(df.file, df.kind):
            os.renames(f"train/{file}", f"train/{kind}/{file}")
        --
        train = maker.flow_from_dataframe(df, "train", "file", "kind", target_size=SIZE, class_mode="sparse")
        classifier().fit(train)
        """,
        "train/c/101.png",
        "seen(train) == photos()",
    ),
    "the helper names the training folder for the test files too": flow(
        """
        def make(table, mode):
            return maker.flow_from_dataframe(table, "train", "file", "kind", target_size=SIZE, class_mode=mode)
        train, test = make(df, "sparse"), make(test_df, None)
        --
        found = shades.predict(test)[:, 0]
        """,
        "test/113.png",
        "found.tolist() == [113, 114, 115, 116] and seen(train) == photos()",
    ),
    "the steps are counted from no images": flow(
        """
        train = maker.flow_from_dataframe(df, "train", "stem", "kind", target_size=SIZE, class_mode="sparse")
        steps = train.n // 12
        --
        classifier().fit(train, steps_per_epoch=steps)
        """,
        "found no images",
        "seen(train) == photos() and steps == 1",
    ),
    "the first batch is looked at": flow(
        """
        train = maker.flow_from_dataframe(df, "train", "stem", "kind", target_size=SIZE)
        --
        images, labels = train[0]
        """,
        "found no images",
        "labels.shape == (12, 3)",
    ),
    "whole paths and a folder": flow(
        """
        df["path"] = "train/" + df.file
        train = maker.flow_from_dataframe(df, "train", "path", "kind", target_size=SIZE, class_mode="sparse")
        --
        classifier().fit(train)
        """,
        "train/train/101.png",
        "seen(train) == photos()",
    ),
}


@each(REFUSED)
def test_a_refused_table(notebook, scenario):
    scenario.play(notebook, "api.misuse")


@each(EMPTY)
def test_a_generator_without_images(notebook, scenario):
    scenario.play(notebook, "data.exhausted")


@pytest.mark.parametrize(
    ("cell", "says"),
    [
        ('maker.flow_from_dataframe(df.assign(kind=None), "train", "file", "kind")', "takes only strings"),
        ('df.loc[4, "kind"] = None\nmaker.flow_from_dataframe(df, "train", "file", "kind")', "first in row 4"),
        ('classifier().evaluate(maker.flow_from_dataframe(test_df, "test", "file", "kind"))', "no column `kind`"),
    ],
    ids=["made on the spot", "an empty label", "scored without labels"],
)
def test_no_label_is_made_up(notebook, cell, says):
    found = notebook.diagnose(DATA + SETUP, cell)
    assert (found.cause, found.fixes) == ("api.misuse", []), found.text
    assert says in found.text


def test_an_empty_list_of_classes_is_no_fault(notebook):
    cell = """
    pets = maker.flow_from_directory("pets", classes=[])
    train = maker.flow_from_dataframe(df, "train", "file", "label", class_mode="sparse")
    """
    found = notebook.diagnose(DATA + FOLDERS + SETUP, cell)
    assert "takes only strings" in found.headline and "`classes` names" not in found.text, found.text


def test_the_text_alone_gives_advice():
    found = gpudoctor.explain('TypeError: If class_mode="binary", y_col="sick" column values must be strings.')
    assert found.cause == "api.misuse"
    assert "`sick`" in found.headline and "astype(str)" in found.remedies[0]
