"""Embed the built-in vocabulary, so that no user waits for it: `python -m training.vocabulary`."""

import numpy as np

from sal_ros.config import Config
from sal_ros.networks.hub import PINS
from sal_ros.semantics.recogniser import load_network
from sal_ros.semantics.vocabulary import built_in_words, caption, embeddings_file

if __name__ == "__main__":
    for name in (name for name in PINS if "siglip" in name):
        network = load_network(Config().updated({"networks.language": name}))
        embeddings = network.of_texts([*map(caption, built_in_words())])
        np.save(embeddings_file(network.version), embeddings.astype(np.float16))
