"""Compares memd's embedder with onnxruntime: same model, same texts, one thread each, in one run.

    pip install onnxruntime "tokenizers<1" huggingface_hub numpy
    python tests/embedding.py target/release/bench
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
ROUNDS = 3


def run_reference(
    session: onnxruntime.InferenceSession, tokenizer: Tokenizer, texts: list[str], batch: int
) -> tuple[float, np.ndarray]:
    start, vectors = time.perf_counter(), []
    for first in range(0, len(texts), batch):
        encodings = tokenizer.encode_batch(texts[first : first + batch])
        ids = np.array([encoding.ids for encoding in encodings])
        mask = np.array([encoding.attention_mask for encoding in encodings])
        states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        vectors.extend((states * mask[..., None]).sum(axis=1))
    return time.perf_counter() - start, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def run_ours(bench: str, folder: Path, texts: list[str]) -> tuple[float, np.ndarray]:
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(texts, file)
        file.flush()
        command = [bench, "embed", str(folder), file.name]
        result = json.loads(subprocess.check_output(command, env={"RAYON_NUM_THREADS": "1"}))
    return result["seconds"], np.array(result["vectors"])


def main(bench: str) -> None:
    names = ["config.json", "model.safetensors", "tokenizer.json"]
    files = [Path(hf_hub_download(MODEL, name, revision=REVISION)) for name in names]
    tokenizer = Tokenizer.from_file(str(files[-1]))
    tokenizer.enable_padding()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), options)
    lines = (Path(__file__).parent / "data/crowded.txt").read_text().splitlines()
    words = [word for line in lines if line.isascii() for word in line.split() if word.isalpha() and len(word) < 7]

    for tokens, count in [(12, 200), (40, 96), (250, 16)]:
        # Texts of one length spare the reference any padding, and it gets its better batch size.
        tokenizer.enable_truncation(tokens)
        long_texts = [" ".join(words[30 * number :][:tokens]) for number in range(count)]
        texts = [text[: tokenizer.encode(text).offsets[-2][1]] for text in long_texts]
        theirs, ours = [], []
        for _ in range(ROUNDS):
            theirs += [run_reference(session, tokenizer, texts, batch) for batch in (1, 8)]
            ours.append(run_ours(bench, files[0].parent, texts))
        their_rate, our_rate = (count / min(seconds for seconds, _ in runs) for runs in (theirs, ours))
        cosine = (theirs[0][1] * ours[0][1]).sum(axis=1).min()
        print(
            f"{tokens} tokens: memd {our_rate:.1f}/s, onnxruntime {their_rate:.1f}/s,"
            f" ratio {our_rate / their_rate:.2f}, least cosine {cosine:.6f}"
        )


if __name__ == "__main__":
    main(sys.argv[1])
