import pytest
from data_files import repaired
from gpu_errors import cause_of
from scenarios import FOLDERS, Scenario, each

import gpudoctor

CAUSE = "data.bad-image"
# An image's shade is 10 times its number, and its label is its number's parity.
IMAGES = "for n in range(8):\n    write_image(f'img/{n % 2}/{n}.png', 10 * n)\n"
EMPTY_3, TIFF_4 = "write_bytes('img/1/3.png', b'')\n", "write_image('img/0/4.png', 40, 'TIFF')\n"
LOAD = "def load(path):\n    return tf.image.resize(tf.io.decode_png(tf.io.read_file(path), channels=3), (4, 4))\n"
LISTS = "paths = [f'img/{n % 2}/{n}.png' for n in range(8)]\nlabels = np.arange(8) % 2\n"
FIT = "history = tiny_model(4, 4, 3).fit(ds, verbose=0)"
ALL_BUT_3 = [[10 * n, n % 2] for n in range(8) if n != 3]
SCENARIOS = {
    "a_stray_file_in_a_glob": Scenario(
        """
        import glob
        tf.io.write_file("pets/a/notes.png", "not an image")
        --
        out = [tf.io.decode_png(tf.io.read_file(path)) for path in glob.glob("pets/a/*.png")]
        """,
        "notes.png",
        "len(out) == 2",
        FOLDERS,
    ),
    "a mask among images of another format": Scenario(
        "def read(a, b):\n    return tf.io.decode_jpeg(tf.io.read_file(a)), tf.io.decode_bmp(tf.io.read_file(b))\n"
        'ds = slices((["0.jpg", "1.jpg"], ["0.bmp", "1.bmp"])).map(read)\n--\nout = list(ds)',
        "`1.bmp` is a TIFF|1 of 2 files",
        "len(out) == 2",
        "from PIL import Image\n"
        'for name, kind in {"0.jpg": "JPEG", "1.jpg": "JPEG", "0.bmp": "BMP", "1.bmp": "TIFF"}.items():\n'
        '    Image.new("RGB", (4, 4)).save(name, kind)',
    ),
}


@pytest.mark.parametrize(
    "message",
    [
        "Invalid JPEG data, size 1024",
        "Input size should match (header_size + row_size * abs_height) but they differ by 2",
        "Header mismatch: Expected RIFF but found ID3",
    ],
)
def test_text(message):
    assert gpudoctor.explain(f"InvalidArgumentError: {message}").cause == CAUSE


def test_near_miss():
    assert gpudoctor.explain("PIL.UnidentifiedImageError: cannot identify image file 'a.jpg'") is None


@pytest.mark.parametrize(
    "pipeline",
    [
        "ds = keras.utils.image_dataset_from_directory(pathlib.Path('img'), image_size=(4, 4), batch_size=3)",
        "ds = tf.data.Dataset.from_tensor_slices((paths, labels)).shuffle(8).map(lambda p, y: (load(p), y)).batch(3)",
        "ds = tf.data.Dataset.list_files('img/*/*')\n"
        "ds = ds.map(lambda p: (load(p), int(tf.strings.split(p, '/')[1] == '1'))).batch(3)",
        "images = tf.data.Dataset.from_tensor_slices(paths).map(load)\n"
        "ds = tf.data.Dataset.zip((images, tf.data.Dataset.from_tensor_slices(labels))).batch(3)",
        "names = [path[4:-4] for path in paths]\n"
        "ds = tf.data.Dataset.from_tensor_slices((names, labels)).map(lambda n, y: (load('img/' + n + '.png'), y))\n"
        "ds = ds.batch(3)",
    ],
    ids=["directory", "slices", "list_files", "zip", "joined"],
)
@pytest.mark.cards_vary
def test_one_file_is_converted_and_one_dropped_with_its_label(notebook, pipeline):
    found = repaired(notebook, CAUSE, IMAGES + EMPTY_3 + TIFF_4, LOAD + LISTS, pipeline, FIT)
    assert "`img/1/3.png` is empty" in found.text and "TIFF" in found.text
    assert notebook.value("pairs(ds)") == ALL_BUT_3


def test_predictions_still_line_up_with_the_table(notebook):
    repaired(
        notebook,
        CAUSE,
        IMAGES + "os.truncate('img/1/3.png', 50)",
        LOAD + LISTS + "table = pd.DataFrame({'path': paths, 'label': labels})",
        "ds = tf.data.Dataset.from_tensor_slices(table['path'].tolist()).map(load).batch(3)",
        "model = keras.Sequential([keras.Input((4, 4, 3)), layers.GlobalMaxPooling2D()])",
        "table['shade'] = model.predict(ds, verbose=0)[:, 0]",
    )
    assert notebook.value("table[['shade', 'label']].values") == ALL_BUT_3


@pytest.mark.parametrize("read", ["load(path)", "keras.utils.img_to_array(keras.utils.load_img(path))"])
def test_a_plain_loop(notebook, read):
    repaired(
        notebook,
        CAUSE,
        IMAGES + "write_bytes('img/1/3.png', b'<html>')",
        LOAD + LISTS,
        f"X, y = [], []\nfor path, label in zip(paths, labels):\n    X.append({read})\n    y.append(label)",
    )
    assert notebook.value("pairs([(X, y)])") == ALL_BUT_3


def test_labels_that_only_a_later_cell_uses_stay_in_line(notebook):
    repaired(notebook, CAUSE, IMAGES + EMPTY_3, LOAD + LISTS, "X = np.stack([load(path) for path in paths])")
    assert notebook.value("pairs([(X, labels)])") == ALL_BUT_3


def test_a_loop_over_class_folders(notebook):
    repaired(
        notebook,
        CAUSE,
        IMAGES + EMPTY_3 + TIFF_4,
        LOAD,
        """
        X, y = [], []
        for label in sorted(os.listdir('img')):
            folder = os.path.join('img', label)
            for name in os.listdir(folder):
                path = os.path.join(folder, name)
                X.append(load(path))
                y.append(label)
        """,
    )
    assert notebook.value("pairs([(X, y)])") == ALL_BUT_3


@pytest.mark.parametrize(
    "flow",
    [
        "flow_from_directory('img', class_mode='sparse', target_size=(4, 4))",
        "flow_from_dataframe(table, 'img', 'name', 'label', class_mode='raw', target_size=(4, 4))",
    ],
    ids=["directory", "dataframe"],
)
def test_image_data_generator(notebook, flow):
    if notebook.value("not hasattr(keras, 'ops')"):
        pytest.importorskip("scipy", reason="Keras 2 does not train on an ImageDataGenerator without SciPy")
    repaired(
        notebook,
        CAUSE,
        IMAGES + EMPTY_3 + TIFF_4,
        LISTS + "table = pd.DataFrame({'name': [path[4:] for path in paths], 'label': labels})",
        f"ds = tf.keras.preprocessing.image.ImageDataGenerator().{flow}",
        FIT,
    )
    assert notebook.value("pairs([ds[0]])") == ALL_BUT_3


def test_a_bmp_needs_only_another_decoder(notebook):
    found = repaired(
        notebook,
        CAUSE,
        IMAGES + "write_image('img/1/3.png', 30, 'BMP')",
        LOAD
        + LISTS
        + "ds = tf.data.Dataset.from_tensor_slices((paths, labels)).map(lambda p, y: (load(p), y)).batch(3)",
        FIT,
    )
    assert "decode_image" in found.fixes[0].code and len(notebook.value("pairs(ds)")) == 8


def test_too_many_files_to_list(notebook):
    found = repaired(
        notebook,
        CAUSE,
        "for n in range(60):\n    write_image(f'img/{n:02}.png', n, 'TIFF')\nwrite_bytes('img/59.png', b'')",
        LOAD + "files, labels = sorted(glob.glob('img/*')), list(range(60))",
        "ds = tf.data.Dataset.from_tensor_slices((files, labels)).map(lambda p, y: (load(p), y)).batch(32)",
        FIT,
    )
    assert "img/07.png" not in found.fixes[0].code and notebook.value("pairs(ds)") == [[n, n] for n in range(59)]


def test_an_image_inside_a_record(notebook):
    found = repaired(
        notebook,
        CAUSE,
        IMAGES + "os.truncate('img/1/3.png', 50)\n" + LISTS + "write_records('a.tfrec', "
        "[{'png': pathlib.Path(p).read_bytes(), 'y': y} for p, y in zip(paths, labels)])",
        "spec = {'png': tf.io.FixedLenFeature([], tf.string), 'y': tf.io.FixedLenFeature([], tf.int64)}\n"
        "rows = tf.data.TFRecordDataset('a.tfrec').map(lambda record: tf.io.parse_single_example(record, spec))\n"
        "ds = rows.map(lambda row: (tf.image.resize(tf.io.decode_png(row['png'], 3), (4, 4)), row['y'])).batch(3)",
        FIT,
    )
    assert "`png` in record 3 of `a.tfrec`" in found.headline and notebook.value("pairs(ds)") == ALL_BUT_3


def test_sounds_of_every_sample_type(notebook):
    repaired(
        notebook,
        CAUSE,
        """
        os.mkdir('clips')
        for kind, encoding, value in [('u1', 1, 192), ('<i2', 1, 2**14), ('<i4', 1, 2**30), ('<f4', 3, 0.5)]:
            samples, width = np.full(10, value, kind).tobytes(), int(kind[-1])
            header = struct.pack('<IHHIIHH', 16, encoding, 1, 8000, 8000 * width, width, 8 * width)
            body = b'data' + struct.pack('<I', len(samples)) + samples
            write_bytes(f'clips/{kind[-2:]}.wav', b'RIFF1234WAVEfmt ' + header + body)
        write_bytes('clips/song.wav', b'ID3' + bytes(99))
        """,
        "ds = tf.data.Dataset.list_files('clips/*.wav').map(lambda p: tf.audio.decode_wav(tf.io.read_file(p)).audio)",
        "audio = np.stack(list(ds))",
    )
    assert notebook.value("audio[..., 0]") == [[0.5] * 10] * 4


def test_both_subsets_of_a_folder_given_by_its_full_path(notebook):
    repaired(
        notebook,
        CAUSE,
        IMAGES + EMPTY_3,
        "options = dict(validation_split=0.25, seed=1, image_size=(4, 4))\nroot = os.getcwd() + '/img/'\n"
        "ds = keras.utils.image_dataset_from_directory(root, subset='training', **options)\n"
        "val = keras.utils.image_dataset_from_directory(directory=root, subset='validation', **options)",
        "seen = pairs(ds) + pairs(val)",
    )
    assert notebook.value("sorted(seen)") == ALL_BUT_3


def test_a_helper_a_split_table_and_a_stray_file(notebook):
    repaired(
        notebook,
        CAUSE,
        IMAGES + "write_bytes('img/1/Thumbs.db', bytes(99))\n" + EMPTY_3,
        LOAD + "table = pd.DataFrame({'path': sorted(glob.glob('img/*/*'))})\n"
        "table['label'] = table.path.str[4].astype(int)\ntrain, test = table[:6], table[6:]",
        "def make(rows):\n"
        "    ds = tf.data.Dataset.from_tensor_slices((rows.path, rows.label))\n"
        "    return ds.map(lambda p, y: (load(p), y), num_parallel_calls=2).cache().batch(2).prefetch(1)\n"
        "ds, test_ds = make(train), make(test)",
        FIT,
    )
    assert notebook.value("sorted(pairs(ds) + pairs(test_ds))") == ALL_BUT_3


def test_pillow_inside_a_python_callback(notebook):
    repaired(
        notebook,
        CAUSE,
        IMAGES + EMPTY_3,
        LISTS + "def read(path):\n    return np.asarray(Image.open(path.decode()).resize((4, 4)), 'float32')",
        "ds = tf.data.Dataset.from_tensor_slices((paths, labels))\n"
        "ds = ds.map(lambda p, y: (tf.ensure_shape(tf.numpy_function(read, [p], tf.float32), (4, 4, 3)), y)).batch(3)",
        FIT,
    )
    assert notebook.value("pairs(ds)") == ALL_BUT_3


def test_a_path_is_decoded_beside_a_file_that_is_read(notebook):
    load = "def load(p, y):\n    return tf.io.decode_image(p, 3) + 0 * tf.io.decode_png(tf.io.read_file(p), 3), y\n"
    build = "ds = tf.data.Dataset.from_tensor_slices((paths, labels)).map(load).batch(4)"
    found = repaired(notebook, CAUSE, IMAGES + LISTS, load + build, "seen = pairs(ds)")
    assert found.headline == "`decode_image` is given a file's name, not its bytes"
    assert notebook.value("seen") == [[10 * n, n % 2] for n in range(8)]


@pytest.mark.parametrize("stored", ["pixels.tobytes()", "tf.io.serialize_tensor(pixels).numpy()"])
def test_records_hold_an_array_and_no_image_file(notebook, stored):
    write = f"pixels = np.full((4, 4, 3), 7, 'uint8')\nwrite_records('a.tfrec', [{{'image': {stored}}}])"
    read = """
        def load(record):
            row = tf.io.parse_single_example(record, {'image': tf.io.FixedLenFeature([], tf.string)})
            return tf.reshape(tf.io.decode_jpeg(row['image'], 3), [4, 4, 3])
        """
    repaired(notebook, CAUSE, write, read, "ds = tf.data.TFRecordDataset('a.tfrec').map(load)", "got = list(ds)")
    assert notebook.value("np.array_equal(got, [pixels])")


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, CAUSE)


EXCERPTS = [
    "InvalidArgumentError: Graph execution error:\n"
    "\n"
    "Detected at node 'decode_image/DecodeImage' defined at (most recent call last):\n"
    '    File "run.py", line 3, in <module>\n'
    "      net.fit(x, y)",
    "InvalidArgumentError: failed to open gif file: Data is not in GIF format",
    "InvalidArgumentError: Bad file size for WAV: Expected 16 or 18, but got40",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


def test_files_that_go_bad_after_a_fix_are_named_as_the_user_knows_them(notebook):
    files = IMAGES + IMAGES.replace("img/", "held/") + EMPTY_3 + "write_bytes('held/0/2.png', b'')"
    read = "{} = keras.utils.image_dataset_from_directory({!r}, image_size=(4, 4), batch_size=1, shuffle=False)"
    repaired(notebook, CAUSE, files, f"{read.format('ds', 'img')}\n{read.format('held', 'held')}", "seen = list(ds)")
    notebook.apply(notebook.diagnose("kept = list(held)"))
    found = notebook.diagnose("write_bytes('img/1/5.png', b'')", "again = list(ds)")
    assert "`img/1/5.png`" in found.headline
    assert notebook.value("[len(seen), len(kept)]") == [7, 7]
    notebook.run(found.fixes[0].edits[0].new)
    assert notebook.value("len(list(ds))") == 6
