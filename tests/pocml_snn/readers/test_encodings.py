import random
import warnings

import pytest

import pocml_snn as pocml
from pocml_snn.readers import InputWarning, read_walk, read_world
from pocml_snn.readers.text import open_text

WESTERN = ["café", "NA", "007", "a", "µm", "é", "É", "ñ", "Tür", "€", "°", "naïve", "’s", "–"]


def short_text(chance, unicode):
    if chance.random() < 0.3:
        cells = chance.choice(["#.", "#ab ", "+-| ", "#aé", "01", *["█ ·", "┌─│a"] * unicode])
        return "".join("".join(chance.choices(cells, k=5)) + "\n" for _ in range(chance.randint(1, 6)))
    words = chance.sample(WESTERN + ["лево", "赤", "żółty", "→", "🙂"] * unicode, 3)
    rows = [",".join(chance.choices(words, k=2)) for _ in range(chance.choice([1, 2, 3, 10, 400]))]
    return "\n".join(["action,observation", *rows])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_short_files_give_back_their_text_with_a_note_unless_unicode(saved, encoding):
    for seed in range(150):
        text = short_text(random.Random(seed), unicode=encoding != "cp1252")
        path = saved(text, encoding=encoding)
        with warnings.catch_warnings(record=True, action="always") as notes, open_text(path) as file:
            assert file.read() == text
        assert bool(notes) == (encoding == "cp1252" and not text.isascii())


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.filterwarnings("ignore:.*not UTF-8")
def test_one_accent_late_in_a_long_file(saved, encoding):
    with open_text(saved("go,b\n" * 2_500_000 + "go,é\n", encoding=encoding)) as file:
        assert file.read().endswith("go,é\n")


@pytest.mark.parametrize(
    ("label", "encoding"), [("лево", "windows-1251"), ("żółty", "cp1250"), ("右", "sjis")]
)
def test_any_other_encoding_can_be_named(saved, label, encoding):
    path = saved("action,observation\n" + f"go,{label}\ngo,b\n" * 10, encoding=encoding)
    with pytest.warns(InputWarning, match="read as cp1252.*--encoding"):
        assert label not in read_walk(path).observation_labels
    with warnings.catch_warnings(action="error", category=InputWarning):
        assert read_walk(path, encoding=encoding).observation_labels == (label, "b")
        maze = read_world(saved(label[0] + "b", "maze.txt", encoding), encoding=encoding)
        result = pocml.run(walk=path, encoding=encoding, engine="rate", protocol="grounded", epochs=1)
    assert maze.observation_labels == (label[0], "b")
    assert result.engines["rate"].map.observation_labels == (label, "b")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_with_no_mark_must_be_named(saved, encoding):
    path = saved("action,observation\n,é\ngo,b\n", encoding=encoding)
    with pytest.raises(pocml.InputError, match="--encoding"):
        read_walk(path)
    assert read_walk(path, encoding=encoding).observation_labels == ("é", "b")


@pytest.mark.parametrize("content", [b"PAR1\x15\x00\x15\x81", b"ARROW1\0\0", bytes(range(256))])
def test_an_unknown_format_is_not_called_damaged(saved, content):
    with pytest.raises(pocml.InputError, match=r"--encoding.*save it as CSV") as refusal:
        read_walk(saved(content))
    assert "damaged" not in str(refusal.value).partition("input.csv")[2]


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        ("klingon", "unknown encoding"),
        ("hex", "unknown encoding"),
        (5, "unknown encoding"),
        ("utf-8", "not text in utf-8"),
    ],
)
def test_a_wrong_encoding_is_refused(saved, encoding, message):
    with pytest.raises(pocml.InputError, match=message):
        read_walk(saved("action,observation\n,é\ngo,b\n", encoding="cp1252"), encoding=encoding)
