import pytest
from data_files import SETUP as FILES
from data_files import broken, repaired
from gpu_errors import cause_of
from scenarios import FOLDERS, REGRESSOR, Scenario, each
from wordings import assert_named_however_quoted

import gpudoctor

CAUSE = "data.file-not-found"
IMAGES = "for n in range(4):\n    write_image(f'photos/{n}.png', 10 * n)\n"
CLASSES = "for split in ('train', 'val'):\n    for n in range(2):\n        write_image(f'{top}/{split}/{n}/a.png', n)"
PIPELINE = (
    "def load(path, label):\n    return tf.io.decode_png(tf.io.read_file(path), 3), label\n"
    "ds = tf.data.Dataset.from_tensor_slices((paths, range(4))).map(load).batch(2)"
)
SCENARIOS = {
    "a_saved_model_one_folder_down": Scenario(
        """
        module = tf.Module()
        module.w = tf.Variable(3)
        tf.saved_model.save(module, "served/1")
        --
        loaded = tf.saved_model.load("served")
        """,
        "holds no `saved_model.pb`",
        "loaded.w == 3",
    ),
    "an_empty_folder_among_the_files": Scenario(
        """
        os.mkdir("pets/a/thumbnails")
        --
        out = list(tf.data.Dataset.list_files("pets/a/*").map(tf.io.read_file))
        """,
        "is a folder",
        "len(out) == 2",
        FOLDERS,
    ),
    "a_listed_file_that_pillow_finds_under_another_case": Scenario(
        """
        for name in ("a.png", "b.png", "c.PNG"):
            write_image(name, 1, "PNG")
        paths = [f"{stem}.png" for stem in "abc"]
        --
        out = [keras.utils.load_img(path) for path in paths]
        """,
        "c.PNG",
        "len(out) == 3",
        FILES,
    ),
    "ids joined to the other split's folder": Scenario(
        'train = [f"all/train/{name}" for name in "ab"]\ntest = [f"all/train/{name}" for name in "cd"]\n--\n'
        "out = list(slices(test).map(tf.io.read_file))",
        "`all/test/c` does",
        'len(out) == 2 and train[0] == "all/train/a"',
        'for file in ("train/a", "train/b", "test/c", "test/d"):\n    tf.io.write_file("all/" + file, "")',
    ),
    "the latest of Keras' own checkpoints": Scenario(
        'latest = tf.train.latest_checkpoint("runs")\n--\nmodel.load_weights(latest)',
        "gives `None`",
        'latest == "runs/1.weights.h5"',
        REGRESSOR + 'tf.io.gfile.mkdir("runs")\nmodel.save_weights("runs/1.weights.h5")',
    ),
}


@pytest.mark.parametrize(
    "text",
    [
        "tensorflow.python.framework.errors_impl.NotFoundError: data/a.tfrec; No such file or directory",
        "UnimplementedError: File system scheme 's3' not implemented (file: 's3://bucket/a')",
        "NotFoundError: Unsuccessful TensorSliceReader constructor: Failed to find any matching files for ckpt/model",
    ],
)
def test_text(text):
    assert gpudoctor.explain(text).cause == CAUSE


def test_near_miss():
    assert gpudoctor.explain("FileNotFoundError: [Errno 2] No such file or directory: 'train.csv'") is None


@pytest.mark.parametrize("top", ["Flowers", "flowers/flowers", "flower"])
def test_a_root_folder_is_corrected_for_every_split(notebook, top):
    repaired(
        notebook,
        CAUSE,
        f"top = {top!r}\n" + CLASSES,
        "ROOT = pathlib.Path('./flowers')",
        "train = keras.utils.image_dataset_from_directory(ROOT / 'train')\n"
        "val = keras.utils.image_dataset_from_directory(os.path.join(ROOT, 'val'))",
    )
    assert notebook.value("[str(ROOT), len(val.file_paths)]") == [top, 2]


def test_the_same_slip_in_two_strings(notebook):
    repaired(
        notebook,
        CAUSE,
        "top = 'data'\n" + CLASSES,
        "train = keras.utils.image_dataset_from_directory('Data/train')\n"
        "val = keras.utils.image_dataset_from_directory('Data/val')",
    )
    assert notebook.value("min(val.file_paths)") == "data/val/0/a.png"


@pytest.mark.parametrize(
    "paths",
    [
        "[f'photos/{n}.jpg' for n in range(4)]",
        "['photos' + f'{n}.png' for n in range(4)]",
        "sorted(os.listdir('photos'))",
        "[os.path.join('photos', str(n)) for n in range(4)]",
        "sorted(glob.glob('photos/*.PNG'))",
    ],
    ids=["extension", "slash", "no folder", "no extension", "empty glob"],
)
def test_every_path_has_the_same_slip(notebook, paths):
    build = PIPELINE.replace("(paths, range(4))", "(paths, range(len(paths)))")
    repaired(notebook, CAUSE, IMAGES, f"paths = {paths}", build + "\nseen = pairs(ds)")
    assert notebook.value("seen") == [[10 * n, n] for n in range(4)]


def test_one_file_is_spelled_otherwise_and_one_is_gone(notebook):
    found = repaired(
        notebook,
        CAUSE,
        IMAGES + "os.remove('photos/1.png')\nos.rename('photos/2.png', 'photos/2.PNG')",
        "paths = [f'photos/{n}.png' for n in range(4)]\n" + PIPELINE,
        "history = tiny_model(8, 8, 3).fit(ds, verbose=0)",
    )
    assert "2 of 4 files are missing" in found.text and notebook.value("pairs(ds)") == [[0, 0], [20, 2], [30, 3]]


def test_a_pattern_one_level_above_the_class_folders(notebook):
    repaired(notebook, CAUSE, "top = 'é'\n" + CLASSES, "files = list(tf.data.Dataset.list_files('é/train/*.png'))")
    assert notebook.value("len(files)") == 2


def test_a_glob_that_was_never_expanded(notebook):
    repaired(
        notebook,
        CAUSE,
        "write_records('data/a.tfrec')\nwrite_records('data/b.tfrec')",
        "ds = tf.data.TFRecordDataset('data/*.tfrec')",
        "total = len(list(ds))",
    )
    assert notebook.value("total") == 12


def test_a_saved_model_with_another_extension(notebook):
    repaired(notebook, CAUSE, "tiny_model(2).save('out.keras')", "model = keras.models.load_model('out.h5')")
    assert notebook.value("model.input_shape") == [None, 2]


def test_writing_into_a_folder_that_is_not_there(notebook):
    repaired(notebook, CAUSE, "with tf.io.TFRecordWriter('out/a.tfrec') as writer:\n    writer.write(b'row')")
    assert (notebook.folder / "out/a.tfrec").stat().st_size == 19


@pytest.mark.parametrize("path", ["folds/fold_3.tfrec", "folds/test.tfrec", "fold_2.tfrec"])
def test_another_number_or_split_or_two_candidates_are_no_repair(notebook, path):
    files = "for name in ('folds/fold_2', 'old/fold_2', 'folds/train'):\n    write_records(name + '.tfrec')"
    found = broken(notebook, CAUSE, files, f"list(tf.data.TFRecordDataset({path!r}))")
    assert [fix.kind for fix in found.fixes] == ["investigate"]
    notebook.apply(found)


@pytest.mark.parametrize("root", ["../input/set", "/no-such-mount/of/mine/input/set", "input\\set", "set"])
def test_a_root_from_another_machine(notebook, root):
    repaired(
        notebook,
        CAUSE,
        "write_records('input/set/a.tfrec')",
        f"class CFG:\n    root = {root!r}",
        "ds = tf.data.TFRecordDataset([f'{CFG.root}/a.tfrec'])",
        "total = len(list(ds))",
    )
    assert notebook.value("[CFG.root, total]") == ["input/set", 6]


def test_weights_one_folder_down(notebook):
    repaired(
        notebook,
        CAUSE,
        "os.mkdir('runs')\ntrained, model = tiny_model(2), tiny_model(2)\ntrained.save_weights('runs/best.weights.h5')",
        "model.load_weights('best.weights.h5')",
    )
    assert notebook.value("model.get_weights()") == notebook.value("trained.get_weights()")


def test_a_table_that_names_the_files_without_their_folder(notebook):
    repaired(
        notebook,
        CAUSE,
        IMAGES + "pd.DataFrame({'id': [f'{n}.png' for n in range(4)]}).to_csv('train.csv')",
        "paths = pd.read_csv('train.csv')['id'].values\n" + PIPELINE,
        "history = tiny_model(8, 8, 3).fit(ds, verbose=0)",
    )
    assert notebook.value("pairs(ds)") == [[10 * n, n] for n in range(4)]


@pytest.mark.parametrize("written", [" photos\\{}.png", "C:\\Users\\me\\photos\\{}.png"])
def test_a_table_of_paths_from_windows_is_mended_itself(notebook, written):
    table = f"table = pd.DataFrame({{'file': [{written!r}.format(n) for n in range(4)]}})"
    repaired(notebook, CAUSE, IMAGES + table, "paths = table.file.values\n" + PIPELINE, "seen = pairs(ds)")
    assert notebook.value("[table.file[3], seen[3]]") == ["photos/3.png", [30, 3]]


@pytest.mark.parametrize("asked", ["TEMPLATE", "'best.weights.h5'"])
def test_the_newest_of_the_best_checkpoints(notebook, asked):
    saves = """
        TEMPLATE, model = 'best-{epoch}.weights.h5', tiny_model(2)
        saver = keras.callbacks.ModelCheckpoint(TEMPLATE, save_best_only=True, save_weights_only=True)
        for epoch in (9, 10):
            model.layers[-1].bias.assign([epoch])
            model.save_weights(TEMPLATE.format(epoch=epoch))
        model = tiny_model(2)
        """
    repaired(notebook, CAUSE, saves, f"model.load_weights({asked})")
    assert notebook.value("[model.get_weights()[1], TEMPLATE]") == [[10], "best-{epoch}.weights.h5"]


def test_several_checkpoints_of_unknown_origin_are_only_listed(notebook):
    saves = "write_bytes('net_1.keras', b'')\nwrite_bytes('net_2.keras', b'')"
    found = broken(notebook, CAUSE, saves, "keras.models.load_model('net.keras')")
    assert "net_2.keras" in found.text and not found.fixes


@pytest.mark.parametrize("written", ["photos/{}.png\n", "photos/{:03d}.png", "photos/{:.1f}.png"])
def test_a_list_with_line_ends_or_numbers_written_otherwise(notebook, written):
    listed = f"paths = [{written!r}.format(n) for n in np.arange(4)]\n"
    repaired(notebook, CAUSE, IMAGES, listed + PIPELINE, "seen = pairs(ds)")
    assert notebook.value("[paths[3], seen[3]]") == ["photos/3.png", [30, 3]]


def test_a_folder_that_is_still_an_archive(notebook):
    pack = IMAGES + "import shutil\nshutil.make_archive('photos', 'zip', 'photos')\nshutil.rmtree('photos')"
    build = "paths = sorted(glob.glob('photos/*.png'))\n" + PIPELINE.replace("range(4)", "range(len(paths))")
    repaired(notebook, CAUSE, pack, build + "\nseen = pairs(ds)")
    assert notebook.value("seen") == [[10 * n, n] for n in range(4)]


def test_a_folder_of_shards_is_read_as_a_file(notebook):
    shards = "write_records('data/a.tfrec')\nwrite_records('data/b.tfrec')\nds = tf.data.TFRecordDataset('data')"
    repaired(notebook, CAUSE, shards, "total = len(list(ds))")
    assert notebook.value("total") == 12


def test_unlabelled_test_images_keep_their_order(notebook):
    repaired(notebook, CAUSE, IMAGES, "test_ds = keras.utils.image_dataset_from_directory('photos')")
    assert notebook.value("next(iter(test_ds))[:, 0, 0, 0]") == [0, 10, 20, 30]


def test_backslashes_in_paths_that_no_variable_holds(notebook):
    build = PIPELINE.replace("(paths,", "(pd.read_csv('log.csv').file.values,")
    log = "pd.DataFrame({'file': ['photos' + chr(92) + f'{n}.png' for n in range(4)]}).to_csv('log.csv')"
    repaired(notebook, CAUSE, IMAGES + log, build, "seen = pairs(ds)")
    assert notebook.value("seen") == [[10 * n, n] for n in range(4)]


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, CAUSE)


def test_a_folder_without_images(notebook):
    found = notebook.diagnose(
        'tf.io.write_file("pets/a/notes.txt", "no image")', 'keras.utils.image_dataset_from_directory("pets")'
    )
    assert (found.cause, found.confidence, found.fixes) == (CAUSE, "confirmed", [])
    assert "no file that Keras can use" in found.text


def test_a_drive_that_is_not_mounted(notebook):
    """Colab's module is faked: mounting makes the file appear."""
    colab = """
        import sys, types
        drive = types.SimpleNamespace(mount=lambda at: tf.io.write_file(at + "/MyDrive/a.txt", "found"))
        sys.modules["google.colab"] = types.SimpleNamespace(drive=drive)
    """
    try:
        found = repaired(notebook, CAUSE, colab, 'out = tf.io.read_file("drive/MyDrive/a.txt")')
    finally:
        notebook.run('del sys.modules["google.colab"]')
    assert "Google Drive is not mounted" in found.headline and notebook.value("bool(out == b'found')")


EXCERPTS = [
    "ValueError: Trying to load a model of incompatible/unknown type. '/tmp/hub/ab12' contains "
    "neither 'saved_model.pb' nor 'saved_model.pbtxt'.",
    "ValueError: Parent directory of out/m.ckpt doesn't exist, can't save.",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


WORDINGS = [
    "NotFoundError: labels.pbtxt; No such file or directory",
    "ValueError: Can't load save_path when it is None.",
    "ValueError: Unsuccessful TensorSliceReader constructor: Failed to get matching files on out/ckpt",
    "OSError: Unable to open file (unable to open file: name = 'weights.h5', errno = 2, error message = 'No such",
    "Found 0 images belonging to 0 classes.",
]


@pytest.mark.parametrize("text", WORDINGS)
def test_a_wording_names_it_however_it_is_quoted(text):
    assert_named_however_quoted(text, CAUSE)
