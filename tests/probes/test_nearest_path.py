import random

import pytest

from gpudoctor.core.budget import Budget
from gpudoctor.probes.nearest_path import exists, nearest


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    folder = tmp_path / "work/Plant Data/images_train"
    folder.mkdir(parents=True)
    (folder / "leaf_1.JPG").touch()
    monkeypatch.chdir(tmp_path / "work")


@pytest.mark.parametrize(
    "path", ["plant_data/images_train/leaf_1.jpg", "images_train/leaf_1.JPG", "Plant Data/imgaes_train/leaf_1"]
)
def test_slips_are_found(path):
    assert nearest(path, Budget()) == ["Plant Data/images_train/leaf_1.JPG"]


@pytest.mark.parametrize("path", ["Plant Data/images_test", "Plant Data/images_train/leaf_2.JPG"])
def test_another_split_or_number_is_no_slip(path):
    assert nearest(path, Budget()) == []


def test_whatever_is_offered_exists():
    rng, offered = random.Random(0), []
    for _ in range(200):
        letters = list("Plant Data/images_train/leaf_1.JPG")
        letters[rng.randrange(1, len(letters))] = rng.choice(["", "/", "*", "[", "x", "\\", " "])
        offered += nearest("".join(letters), Budget())
    assert offered and all(map(exists, offered))
