"""Trains one of the extractor's classifiers, said or proposed, and writes its weights into the core.

    pip install scikit-learn
    target/release/eval said-features tests/data/said-training.tsv | python tests/train_extractor.py said

It prints cross-validated rates, from which the thresholds are chosen. Never give it a held-out file.
"""

import json
import sys
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

WEIGHTS = Path(__file__).parent.parent / "daemon/crates/core/src/extract/weights"
LEAST_WEIGHT = 0.2


def main() -> None:
    rows = [json.loads(line) for line in sys.stdin]
    labels = np.array([row["lasting"] for row in rows])
    vectorizer = CountVectorizer(analyzer=lambda row: row["features"], min_df=2)
    scales = np.array([[len(row["features"]) ** -0.5] for row in rows])
    inputs = vectorizer.fit_transform(rows).multiply(scales).tocsr()
    model = LogisticRegression(C=30, fit_intercept=False, max_iter=1000)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    odds = cross_val_predict(model, inputs, labels, cv=folds, method="predict_proba")[:, 1]
    for threshold in (0.3, 0.4, 0.5, 0.7, 0.8, 0.85, 0.9):
        kept = odds >= threshold
        print(f"{threshold}: lasting {kept[labels].mean():.1%}, passing {kept[~labels].mean():.1%}")
    weights = zip(vectorizer.get_feature_names_out(), model.fit(inputs, labels).coef_[0])
    lines = [f"{name}\t{weight:.1f}\n" for name, weight in weights if abs(weight) >= LEAST_WEIGHT]
    (WEIGHTS / f"{sys.argv[1]}.tsv").write_text("".join(lines))


if __name__ == "__main__":
    main()
