"""Find the topics of texts: python topics.py [file with one text a line [embeddings.npy]]."""

import inspect
import sys
from pathlib import Path

import numpy as np
import scipy
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer

import valleys

if len(sys.argv) > 1:
    texts = Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()
else:  # Real text that is at hand offline: the first lines of SciPy's own manual.
    modules = [scipy.linalg, scipy.signal, scipy.special, scipy.stats]
    manuals = (inspect.getdoc(getattr(each, name)) for each in modules for name in each.__all__)
    lines = (line for manual in manuals if manual for line in manual.splitlines()[:3])
    texts = sorted({line for line in lines if line.endswith(".") and line[0].isupper()})

if len(sys.argv) > 2:
    embeddings = np.load(sys.argv[2])
else:  # Latent semantic analysis stands in for a language model.
    counts = TfidfVectorizer(stop_words="english", min_df=2).fit_transform(texts)
    embeddings = TruncatedSVD(min(30, counts.shape[1]), random_state=0).fit_transform(counts)

ordering = valleys.optics(embeddings, min_samples=5, metric="cosine")
clusters = valleys.extract.stable(ordering, min_cluster_size=10)
print(f"{clusters.n_clusters} topics among {len(texts):,} texts. The largest, by a typical text:")
topics = clusters.summary()
for topic in np.argsort(-topics["size"])[:10]:
    print(f"{topics['size'][topic]:6,}  {texts[topics['representative'][topic]]}")
