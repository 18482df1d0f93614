"""Embed the built-in vocabulary, so that no user waits for it: `python -m training.vocabulary`."""

import numpy as np

from sal_ros.config import Config
from sal_ros.semantics.recogniser import load_network
from sal_ros.semantics.vocabulary import EMBEDDINGS, built_in_words, caption

if __name__ == "__main__":
    things, background = built_in_words()
    embeddings = load_network(Config()).of_texts([*map(caption, things + background)])
    np.save(EMBEDDINGS, embeddings.astype(np.float16))
