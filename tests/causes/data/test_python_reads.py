"""Files and rows that the user's own Python reads: in a `Sequence`, a generator or a loop."""

import pytest
from data_files import PHOTOS
from scenarios import DATA, Scenario, each

SETUP = (
    PHOTOS
    + """
model = classifier()

def read(path):
    return np.asarray(Image.open(path), "float32")
"""
)
BATCHES = """
class Batches(keras.utils.Sequence):
    def __init__(self, table, folder="train", size=2):
        super().__init__()
        self.table, self.folder, self.size = table, folder, size
    def __len__(self):
        return math.ceil(len(self.table) / self.size)
    def __getitem__(self, index):
        rows = range(index * self.size, min((index + 1) * self.size, len(self.table)))
        return np.stack([self.image(row) for row in rows]), np.array([LABEL for row in rows])
    def image(self, row):
        return IMAGE
"""
SPLIT = """
train_df = df.sample(8, random_state=0)
valid_df = df.drop(train_df.index)
train, valid = Batches(train_df), Batches(valid_df)
--
model.fit(train, validation_data=valid, shuffle=False)
"""
BY_POSITION = "self.table.label.iloc[row]"
EMPTY_107 = 'open("train/107.png", "wb").close()\n'
NO_107 = 'os.remove("train/107.png")\n'


def batches(image, label=BY_POSITION):
    return BATCHES.replace("IMAGE", image).replace("LABEL", label)


def python(cells, says, check):
    return Scenario(cells, says, check, SETUP)


def opencv(cells, says, check):
    return Scenario(cells, says, check, SETUP + "import cv2\n", needs="cv2")


LOOKUPS = {
    "loc after a split": python(
        batches("read(f\"{self.folder}/{self.table.loc[row, 'file']}\")", "self.table['label'][row]") + SPLIT,
        "KeyError|positions and labels|`train_df`",
        "seen(train, valid) == photos() and sorted([*train_df.index, *valid_df.index]) == list(range(12))",
    ),
    "only the validation table has gaps": python(
        batches("read('train/' + self.table.at[row, 'file'])")
        + "train, valid = Batches(df[:8]), Batches(df[8:])\n--\nmodel.fit(train, validation_data=valid)",
        "starts with 8, 9 and 10",
        "seen(train, valid) == photos()",
    ),
    "series in a fold loop, and a list": python(
        """
        class Pairs(keras.utils.Sequence):
            def __init__(self, files, labels):
                super().__init__()
                self.files = files
                self.labels = labels
                self.order = np.arange(len(files))
            def __len__(self):
                return len(self.order) // 2
            def __getitem__(self, index):
                rows = self.order[2 * index : 2 * index + 2]
                return np.stack([read("train/" + self.files[row]) for row in rows]), np.array(self.labels[rows])
        whole = Pairs(df.file.tolist(), df.label.values)
        --
        folds = []
        for fold in range(2):
            part = df.iloc[fold::2]
            folds.append(Pairs(part["file"], part.label))
            classifier().fit(folds[-1], shuffle=False)
        """,
        "positions and labels",
        "seen(*folds) == seen(whole) == photos()",
    ),
    "labels given to iloc": python(
        """
        class Rows(keras.utils.Sequence):
            def __init__(self, table):
                super().__init__()
                self.table, self.rows = table, table.index.tolist()
            def __len__(self):
                return len(self.rows) // 2
            def __getitem__(self, index):
                part = self.table.iloc[self.rows[2 * index : 2 * index + 2]]
                return np.stack([read("train/" + file) for file in part.file]), part.label.values
        late = Rows(df[6:])
        --
        model.fit(late)
        """,
        "positions and labels",
        "seen(late) == photos()[6:]",
    ),
    "a generator function": python(
        """
        def pairs(table):
            for row in range(len(table)):
                yield read("train/" + table.file[row])[None], np.array([table.label[row]])
                given.append(table.id[row])
        late, given = df[6:], []
        --
        model.fit(pairs(late))
        """,
        "positions and labels",
        "sorted(set(given)) == late.id.tolist() and late.index[0] == 6",
    ),
    "a closure behind from_generator": python(
        """
        def make(table):
            def pairs():
                for row in range(len(table)):
                    yield read("train/" + table.loc[row, "file"]), table.loc[row, "label"]
            signature = tf.TensorSpec((8, 8, 3)), tf.TensorSpec((), tf.int64)
            return tf.data.Dataset.from_generator(pairs, output_signature=signature).batch(3)
        late = make(df[6:])
        --
        model.fit(late)
        """,
        "positions and labels",
        "seen(list(late)) == photos()[6:]",
    ),
    "the user looks at a batch": python(
        batches("read('train/' + self.table.file[row])") + "late = Batches(df[6:])\n--\nimages, labels = late[0]",
        "positions and labels",
        "seen(late) == photos()[6:]",
    ),
    "rows asked of a DataFrame": python(
        """
        class Rows(keras.utils.Sequence):
            def __init__(self, x, y):
                super().__init__()
                self.x, self.y = x, y
            def __len__(self):
                return len(self.y) // 2
            def __getitem__(self, index):
                rows = np.arange(2 * index, 2 * index + 2)
                return self.x[rows], self.y[rows]
        table = df[["id"]]
        rows = Rows(table, df.label.values)
        model = stack((1,), layers.Dense(1))
        model.compile(keras.optimizers.SGD(0.0), "mse")
        --
        model.fit(rows)
        """,
        "asks for columns",
        "seen(rows) == photos()",
    ),
    "a length that is a float": Scenario(
        batches("read('train/' + self.table.file.iloc[row])").replace("math.ceil", "np.ceil") + SPLIT,
        "`Batches.__len__` returns a float",
        "seen(train, valid) == photos()",
        SETUP,
        confidence="likely",
    ),
    "every result of one of two functions": Scenario(
        """
        from functools import partial
        def load(path, label, scale):
            return read(path.decode()).astype("float64") * scale, int(label)
        def flip(image):
            return image[::-1]
        def example(path, label):
            image, label = tf.numpy_function(partial(load, scale=1), [path, label], [tf.float32, tf.int32])
            return tf.ensure_shape(image, (8, 8, 3)), tf.ensure_shape(label, ())
        def flipped(image, label):
            return tf.ensure_shape(tf.numpy_function(flip, [image], tf.float32), (8, 8, 3)), label
        ds = slices((("train/" + df.file).tolist(), df.label.values)).map(example).map(flipped).batch(4)
        --
        model.fit(ds)
        """,
        "`load` or `flip` returns `float64`",
        "seen(list(ds)) == photos()",
        SETUP,
        confidence="likely",
    ),
    "one grey image": python(
        'Image.open("train/107.png").convert("L").save("train/107.png")\n'
        + batches("np.asarray(Image.open(os.path.join(self.folder, self.table.file.iloc[row])), 'float32')")
        + SPLIT,
        "`train/107.png` has the mode L|index 6",
        "seen(train, valid) == photos()",
    ),
}

WITH_PILLOW = batches("read(os.path.join(self.folder, self.table.file.iloc[row]))")
WITH_OPENCV = batches("cv2.resize(cv2.imread(f'{self.folder}/{self.table.id.values[row]}.png'), (8, 8)) * 1.0")
LOOP = """
X, y = [], []
for _, row in df.iterrows():
    y.append(row["label"])
    image = cv2.imread(os.path.join("train", row.file))
    X.append(cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
"""
PAIRED = "sorted(zip([int(image[0, 0, 0]) for image in X], y))"

MISSING = {
    "one file of a Sequence": python(
        NO_107 + WITH_PILLOW + SPLIT, "train/107.png|index 6", "seen(train, valid) == photos(107)"
    ),
    "a missing and a damaged file": python(
        'os.remove("train/101.png")\n'
        + EMPTY_107
        + WITH_PILLOW
        + "train = Batches(df)\n--\nmodel.fit(train, shuffle=False)",
        "train/101.png|train/107.png",
        "seen(train) == photos(101, 107)",
    ),
    "no extension in a Sequence": python(
        batches("read(pathlib.Path(self.folder) / self.table.stem.iloc[row])") + SPLIT,
        ".png` does",
        "seen(train, valid) == photos()",
    ),
    "the test files are sought in the training folder": python(
        WITH_PILLOW + "test_df['label'] = 0\ntrain, test = Batches(df), Batches(test_df)\n--\nmodel.predict(test)",
        "test/113.png",
        "[shade for shade, _ in seen(test)] == [113, 114, 115, 116] and seen(train) == photos()",
    ),
    "opencv: one file, named by a number": opencv(
        NO_107 + WITH_OPENCV + SPLIT, "train/107.png|gives None|index 6", "seen(train, valid) == photos(107)"
    ),
    "opencv: another extension": opencv(
        WITH_OPENCV.replace(".png", ".jpg") + SPLIT, ".png` does", "seen(train, valid) == photos()"
    ),
    "opencv: no extension, in a helper": opencv(
        """
        def load(name, folder="train"):
            return cv2.imread(os.path.join(folder, name))
        --
        X = np.array([load(stem) / 1.0 for stem in df["stem"]])
        y = df.label
        """,
        "train/101.png",
        f"{PAIRED} == photos()",
    ),
    "opencv: a missing slash": opencv(
        """
        class CFG:
            folder = "train"
        --
        X, y = [], []
        for file, label in zip(df.file, df.label):
            X.append(cv2.imread(CFG.folder + file).astype("float32"))
            y.append(label)
        """,
        "train101.png",
        f"{PAIRED} == photos()",
    ),
    "opencv: one file in a loop": opencv(NO_107 + "--" + LOOP, "train/107.png", f"{PAIRED} == photos(107)"),
    "an array that was sized for every row": python(
        NO_107
        + """rows = len(df)
--
X = np.zeros((rows, 8, 8, 3))
for at, file in enumerate(df["file"]):
    X[at] = keras.utils.load_img("train/" + file)
y = df.label
""",
        "train/107.png",
        f"len(X) == 11 and {PAIRED} == photos(107)",
    ),
    "opencv: in a pipeline": opencv(
        NO_107
        + """
def load(path):
    return cv2.resize(cv2.imread(path.decode()), (8, 8)).astype("float32")
def example(path, label):
    return tf.ensure_shape(tf.numpy_function(load, [path], tf.float32), (8, 8, 3)), label
ds = slices((("train/" + df.file).tolist(), df.label.values)).map(example).batch(4)
--
model.fit(ds)
""",
        "train/107.png",
        "seen(list(ds)) == photos(107)",
    ),
}

DAMAGED = {
    "one file of a Sequence": python(
        EMPTY_107 + WITH_PILLOW + SPLIT, "`train/107.png` is empty|index 6", "seen(train, valid) == photos(107)"
    ),
    "in a fold loop": python(
        EMPTY_107
        + WITH_PILLOW
        + """--
folds = []
for fold in range(2):
    part = df[df.id % 2 != fold]
    folds.append(Batches(part))
    classifier().fit(folds[-1])
""",
        "`train/107.png` is empty",
        "seen(*folds) == photos(107)",
    ),
    "opencv: one file of a Sequence": opencv(
        EMPTY_107 + WITH_OPENCV + SPLIT, "`train/107.png` is empty|gives None", "seen(train, valid) == photos(107)"
    ),
    "opencv: stray files in the folders of two splits": opencv(
        """
        for file, kind in zip(df.file, df.kind):
            os.renames(f"train/{file}", f"{'early' if file < '107' else 'late'}/{kind}/{file}")
        pathlib.Path("early/a/Thumbs.db").write_bytes(bytes(20))
        pathlib.Path("late/c/.DS_Store").write_bytes(bytes(20))
        KINDS = ["a", "b", "c"]
        def load(top):
            for number, kind in enumerate(KINDS):
                folder = os.path.join(top, kind)
                for name in os.listdir(folder):
                    yield cv2.resize(cv2.imread(os.path.join(folder, name)), (8, 8)), number
        --
        early = list(load("early"))
        X, y = zip(*early, *load("late"))
        """,
        "early/a/Thumbs.db|late/c/.DS_Store",
        f"{PAIRED} == photos()",
    ),
    "a loop over os.walk": python(
        EMPTY_107
        + """--
X, y = [], []
for root, _, files in os.walk("train"):
    for file in sorted(files):
        X.append(np.asarray(Image.open(os.path.join(root, file))))
        y.append(int(file[:3]) % 3)
""",
        "`train/107.png` is empty",
        f"{PAIRED} == photos(107)",
    ),
    "the folders of three pipelines": python(
        """
        for file, kind in zip(df.file, df.kind):
            os.renames(f"train/{file}", f"{['fit', 'check', 'final'][(int(file[:3]) - 101) // 3 % 3]}/{kind}/{file}")
        for folder in ("fit/a", "check/b", "final/c"):
            open(f"{folder}/0.png", "wb").close()
        --
        train = keras.utils.image_dataset_from_directory("fit", image_size=(8, 8))
        valid = keras.utils.image_dataset_from_directory("check", image_size=(8, 8))
        test = keras.utils.image_dataset_from_directory("final", image_size=(8, 8))
        --
        model.fit(train, validation_data=valid)
        model.evaluate(test)
        """,
        "fit/a/0.png|check/b/0.png|final/c/0.png",
        "seen(list(train), list(valid), list(test)) == photos()",
    ),
}


@each(LOOKUPS)
def test_a_batch_that_cannot_be_made(notebook, scenario):
    scenario.play(notebook, "data.python-callback")


@each(MISSING)
def test_a_missing_file(notebook, scenario):
    scenario.play(notebook, "data.file-not-found")


@each(DAMAGED)
def test_a_damaged_file(notebook, scenario):
    scenario.play(notebook, "data.bad-image")


def test_labels_that_pair_a_table_with_a_longer_array_stay(notebook):
    found = notebook.diagnose(
        DATA + SETUP + "pixels = np.stack([read('train/' + file) for file in df.file])",
        batches("pixels[row]", "self.table.label[row]") + "late = Batches(df[6:])",
        "model.fit(late)",
    )
    assert "positions and labels" in found.text
    assert [fix.kind for fix in found.fixes] == ["investigate"]


def test_real_ids_are_not_taken_for_positions(notebook):
    by_id = batches("read('train/' + self.table.loc[IDS[row], 'file'])")
    found = notebook.diagnose(DATA + SETUP, "IDS = [5, 7, 8, 9]", by_id + "late = Batches(df[6:10])", "model.fit(late)")
    assert "KeyError: 5" in found.headline and "positions" not in found.text
    assert [fix.kind for fix in found.fixes] == ["investigate"]


def test_the_known_file_is_left_out_when_time_runs_out(notebook):
    short_scan = """
    import dataclasses, gpudoctor.scan.run
    from unittest import mock
    def cut_short(files, *others, scan=gpudoctor.scan.run.scan_files, **options):
        return dataclasses.replace(scan(files[:-2], *others, **options), unchecked=2)
    patch = mock.patch("gpudoctor.scan.run.scan_files", cut_short)
    patch.start()
    """
    cells = DATA + SETUP + EMPTY_107, WITH_PILLOW + "train = Batches(df)", short_scan
    try:
        found = notebook.diagnose(*cells, "model.fit(train, shuffle=False)")
    finally:
        notebook.execute("patch.stop()", silent=True)
    assert "no time to check" in found.text
    notebook.apply(found)
    assert notebook.value("seen(train) == photos(107)")


def test_another_none_beside_opencv_gets_no_card(notebook):
    pytest.importorskip("cv2")
    cell = "import cv2\nimage, box = cv2.imread('train/101.png'), None\nimage[box.shape]"
    assert notebook.diagnose(DATA + SETUP, cell) is None
