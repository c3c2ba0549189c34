import errno
import pickle
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import safetensors.numpy
from model.damage import opened, sealed
from model.specimens import FORMAT_1

import clearwood as cw
from clearwood.model.nodes import BY_LIST, BY_MASK, FLAG_BITS

FOREST = FORMAT_1 / "forest-classifier.clearwood"
TREE = FORMAT_1 / "tree-regressor.clearwood"
TESTS = FORMAT_1.parents[1]
SEEDS = 400


@pytest.fixture
def load_bytes(tmp_path):
    def load(data):
        (tmp_path / "model.clearwood").write_bytes(data)
        return cw.load(tmp_path / "model.clearwood")

    return load


def test_seeded_damage_is_refused_or_leaves_a_model_that_works():
    command = [sys.executable, "-m", "model.damage", "0", str(SEEDS), "--plain"]
    ended = subprocess.run(command, cwd=TESTS, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout[-100:] + ended.stderr
    outcomes = Counter(line.split(maxsplit=2)[2] for line in ended.stdout.splitlines())
    assert outcomes["refused"] + outcomes["loaded"] == SEEDS
    assert min(outcomes.values()) > SEEDS / 10


def test_the_checksum_notices_a_flipped_bit_anywhere_in_the_arrays(load_bytes):
    data = TREE.read_bytes()
    for place in range(8 + int.from_bytes(data[:8], "little"), len(data), 7):
        with pytest.raises(ValueError, match="checksum"):
            load_bytes(data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :])


@pytest.mark.parametrize(
    "data",
    [
        b"",
        TREE.read_bytes()[:-1],
        TREE.read_bytes()[:100],
        b"a,b\n1,2\n",
        pickle.dumps([1]),
        safetensors.numpy.save({"weights": np.zeros(3)}),
    ],
    ids=["empty", "a byte short", "cut short", "a table", "a pickle", "another's tensors"],
)
def test_other_files_are_refused(data, load_bytes):
    with pytest.raises(ValueError, match=r"model\.clearwood is not a clearwood model file"):
        load_bytes(data)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        cw.load(tmp_path / "absent")
    with pytest.raises(ValueError, match="not an ordinary file"):
        cw.load(tmp_path)


def test_a_newer_format_is_refused_in_a_file_and_in_a_pickle(load_bytes):
    newer = r"newer clearwood, in format 3.*pip install --upgrade"
    with pytest.raises(ValueError, match=newer):
        load_bytes(safetensors.numpy.save({"anything": np.zeros(1)}, {"clearwood_format": "3"}))
    with pytest.raises(ValueError, match=newer):
        cw.DecisionTreeRegressor().__setstate__({"clearwood_format": 3})


def first_with(codes, flag):
    return np.flatnonzero((codes >= 0) & (codes & flag != 0))[0]


def among_branches(codes, node):
    return np.count_nonzero(codes[:node] >= 0)


CODES = opened(FOREST)[1]["model.trees.codes"].astype(int)
MASKED, LISTED = first_with(CODES, BY_MASK), first_with(CODES, BY_LIST)
CUT = np.flatnonzero((CODES >= 0) & (CODES & (BY_MASK | BY_LIST) == 0))[0]


@pytest.mark.parametrize(
    ("name", "place", "value", "fault"),
    [
        ("trees.codes", CUT, 7 << FLAG_BITS, f"node {CUT} "),
        ("trees.codes", CUT, CODES[CUT] | BY_MASK, f"node {CUT} "),
        ("trees.codes", MASKED, CODES[MASKED] & ~BY_MASK, f"node {MASKED} "),
        ("trees.codes", MASKED, CODES[MASKED] | BY_LIST, f"node {MASKED} "),
        ("trees.codes", slice(None), np.roll(CODES, -1), "node "),
        ("trees.codes", -1, 0, "leaves"),
        ("trees.codes", -1, -4, "codes"),
        ("trees.numbers", among_branches(CODES, CUT), np.nan, f"node {CUT} "),
        ("trees.numbers", among_branches(CODES, MASKED), 8, f"node {MASKED} "),
        ("trees.numbers", among_branches(CODES, MASKED), 0.5, f"node {MASKED} "),
        ("trees.levels", 0, 10**6, f"node {LISTED} "),
        ("trees.levels", 1, 60, f"node {LISTED} "),
        ("trees.slots", 0, 3, "slots"),
        ("trees.slots", slice(None), 0, "node "),
        ("trees.values", 0, 1000, "node "),
        ("trees.leaf_weights", 0, 0, "leaf_weights"),
        ("trees.leaf_rows", 0, 500, "more rows than its table"),
        ("trees.summarised", 0, True, "summaries"),
        ("schema.kinds", 0, 2, "levels"),
        ("schema.kinds", 0, 6, "kinds"),
        ("outputs.sizes", 0, 10**9, "classes"),
        ("ranges.lowest", 0, 1000, "range"),
        ("bags.sampling", 0, 1, "sampling"),
        ("bags.samplings.0.cumulative", -1, 0.9999, "chances"),
        ("bags.samplings.0.cumulative", 3, 0.9, "chances"),
    ],
)
def test_a_wrong_number_is_refused_even_with_a_right_checksum(
    name, place, value, fault, load_bytes
):
    description, tensors = opened(FOREST)
    array = tensors[f"model.{name}"]
    array = tensors[f"model.{name}"] = array.astype(np.result_type(array, np.array(value)))
    array[place] = value
    with pytest.raises(ValueError, match=f"is damaged: .*{fault}"):
        load_bytes(sealed(description, tensors))


@pytest.mark.parametrize(
    ("path", "value", "fault"),
    [
        (["estimator"], "load", "no estimator"),
        (["estimator"], "RandomForestRegressor", "parameter is unknown"),
        (["attributes", "predict"], 1, "attribute is unknown"),
        (["attributes", "n_features_in_"], 1, "attribute is unknown"),
        (["attributes", "origin_"], {"$open": ["file"]}, "not a known tag"),
        (["attributes", "origin_"], {"$splitter": ["check_cv", {}]}, "not a splitter"),
        (["attributes", "origin_"], {"$decimal": ["1e999999999"]}, "too many digits"),
        (["attributes", "origin_"], {"$objects": [[10**12, 0], []]}, "vast shape"),
        (["parameters", "n_jobs"], "many", "n_jobs"),
        (["model", "impurity"], "poisson", "impurity"),
        (["model", "bags", "samplings", 0, "n_draws"], 2**31, "number of draws"),
        (["model", "fingerprint", "n_rows"], 2**29, "not the training table"),
        (["model", "outputs", "classes"], [{"$objects": [[3], ["b", "a", "c"]]}], "ascending"),
    ],
)
def test_a_wrong_description_is_refused_even_with_a_right_checksum(path, value, fault, load_bytes):
    description, tensors = opened(FOREST)
    holder = description
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    with pytest.raises(ValueError, match=f"is damaged: .*{fault}"):
        load_bytes(sealed(description, tensors))


def test_a_quantile_forests_targets_are_checked_on_loading(load_bytes):
    description, tensors = opened(FORMAT_1 / "quantile-forest.clearwood")
    tensors["kept.targets.1"] = tensors["kept.targets.1"][:2]
    with pytest.raises(ValueError, match=r"is damaged: .*kept targets"):
        load_bytes(sealed(description, tensors))


def test_a_damaged_pickle_is_refused_too():
    state = cw.load(TREE).__getstate__()
    state["model"]["trees"]["codes"][0] = 3 << FLAG_BITS
    with pytest.raises(ValueError, match="pickled model is damaged: node 0"):
        cw.DecisionTreeRegressor().__setstate__(state)


# Past the limit on a file's size, the system fails the write or else kills the process.
SAVE_UNDER_A_LIMIT = """
import resource, signal, sys, clearwood
model = clearwood.load(sys.argv[1])
clearwood.save(model, sys.argv[2] + ".trial")
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[3]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
clearwood.save(model, sys.argv[2])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size")
@pytest.mark.parametrize("is_killed", [False, True], ids=["out of room", "killed"])
def test_a_save_that_stops_midway_leaves_the_old_file_whole(is_killed, tmp_path):
    path = tmp_path / "model.clearwood"
    path.write_bytes(TREE.read_bytes())
    handling = "SIG_DFL" if is_killed else "SIG_IGN"
    command = [sys.executable, "-c", SAVE_UNDER_A_LIMIT, FOREST, path, handling]
    ended = subprocess.run(command, capture_output=True, text=True)
    drafts = [draft.stat().st_size for draft in tmp_path.glob(".*")]
    if is_killed:
        assert (ended.returncode < 0, drafts) == (True, [1000])
    else:
        assert (f"[Errno {errno.EFBIG}]" in ended.stderr, drafts) == (True, [])
    assert path.read_bytes() == TREE.read_bytes()
