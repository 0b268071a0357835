"""Name and map the topics of texts: python topics.py [texts.txt, one a line [embeddings.npy]]."""

import importlib
import inspect
import sys
from pathlib import Path

import numpy as np

import valleys

MODEL = "Xenova/all-MiniLM-L6-v2"  # sentence-transformers' model, for ONNX Runtime: no PyTorch.
MODULES = "integrate", "interpolate", "linalg", "ndimage", "optimize", "signal", "special", "stats"


def embed(texts: list[str]) -> np.ndarray:
    """Return the unit vector along the mean of each text's tokens."""
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    model = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    vectors = []
    for text in texts:
        ids = np.array([tokenizer.encode(text, padding=None).ids])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        vectors.append(model.run(None, inputs)[0][0].mean(axis=0))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def manual_lines() -> list[str]:
    """Real text that is at hand: what each function of SciPy does, by its own manual."""
    lines = set()
    for name in MODULES:
        module = importlib.import_module(f"scipy.{name}")
        for manual in filter(
            None, (inspect.getdoc(getattr(module, each)) for each in module.__all__)
        ):
            lines.update(line for line in manual.splitlines()[:3] if line.endswith("."))
    return sorted(line for line in lines if line[0].isupper())


is_given = len(sys.argv) > 1
texts = Path(sys.argv[1]).read_text(encoding="utf-8").splitlines() if is_given else manual_lines()
clusters = valleys.cluster(np.load(sys.argv[2]) if len(sys.argv) > 2 else embed(texts))

topics = sorted(clusters.describe(texts), key=lambda topic: -topic.size)
print(f"{len(topics)} topics among {len(texts):,} texts. The largest, each with a typical text:")
for topic in topics[:15]:
    typical = texts[topic.typical[0]][:60]
    print(f"{topic.label:4}  {topic.size:5,.0f} texts  {topic.name:40}  {typical}")

valleys.plot.points(clusters).figure.savefig("topics.png", dpi=150)
print("Their map, with these numbers, is topics.png.")
