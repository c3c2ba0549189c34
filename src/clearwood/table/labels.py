"""Labels, of which several spellings may mean the same."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def label_key(label: str) -> str:
    """Return what all spellings of a label share, whatever their case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())


def merge_spellings(spellings: pa.Array) -> tuple[pa.Array, dict[str, str]]:
    """Return the first spelling of each label and, where it has a second, that by the first."""
    keys = pc.dictionary_encode(_keys(spellings))
    if len(keys.dictionary) == len(spellings):
        return spellings, {}
    groups = keys.indices.to_numpy()
    firsts = np.unique(groups, return_index=True)[1]
    later = np.delete(np.arange(len(groups)), firsts)
    merged, seconds = np.unique(groups[later], return_index=True)
    pairs = (spellings.take(chosen).to_pylist() for chosen in (firsts[merged], later[seconds]))
    return spellings.take(firsts), dict(zip(*pairs, strict=True))


def _keys(labels: pa.Array) -> pa.Array:
    """Apply `label_key`, which for single-spaced ASCII only has to lower the case."""
    is_unusual = pc.invert(pc.match_substring_regex(labels, "^[!-~]+(?: [!-~]+)*$"))
    unusual = pa.array(map(label_key, labels.filter(is_unusual).to_pylist()), pa.string())
    return pc.replace_with_mask(pc.ascii_lower(labels), is_unusual, unusual)
