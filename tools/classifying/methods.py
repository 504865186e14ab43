"""The paper's classifiers and resampling methods, at scikit-learn's defaults as there."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from imblearn import FunctionSampler
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.under_sampling import NearMiss, RandomUnderSampler
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

# Past these sizes the three costly classifiers are approximated, and the results say so.
SVM_ROWS = 10_000
TREE_ROWS = 40_000
MLP_ROW_PASSES = 6_000_000
_MLP_EPOCHS = 200


@dataclass(frozen=True)
class Plan:
    estimator: Any
    approximation: str = ""
    most_rows: int | None = None


def _svm(rows: int) -> Plan:
    if rows <= SVM_ROWS:
        return Plan(SVC())
    return Plan(SVC(), f"fitted to a stratified sample of {SVM_ROWS:,} rows", SVM_ROWS)


def _forest(rows: int) -> Plan:
    if rows <= TREE_ROWS:
        return Plan(RandomForestClassifier())
    drawn = f"each tree drew {TREE_ROWS:,} rows"
    return Plan(RandomForestClassifier(max_samples=TREE_ROWS), drawn)


def _mlp(rows: int) -> Plan:
    epochs = min(_MLP_EPOCHS, max(MLP_ROW_PASSES // rows, 1))
    cut = f"at most {epochs} epochs, not {_MLP_EPOCHS}" if epochs < _MLP_EPOCHS else ""
    return Plan(MLPClassifier(max_iter=epochs), cut)


# Each is told the number of training rows.
CLASSIFIERS: dict[str, Callable[[int], Plan]] = {
    "lr": lambda _: Plan(LogisticRegression(max_iter=1000)),
    "svm": _svm,
    # The same neighbours as the default tree, which is five times slower on unrelated features.
    "knn": lambda _: Plan(KNeighborsClassifier(algorithm="brute")),
    "dt": lambda _: Plan(DecisionTreeClassifier()),
    "rf": _forest,
    "nb": lambda _: Plan(GaussianNB()),
    "mlp": _mlp,
}

# Each is told the seed.
RESAMPLINGS: dict[str, Callable[[int], Any]] = {
    "none": lambda _: FunctionSampler(),
    "ros": lambda seed: RandomOverSampler(random_state=seed),
    "smote": lambda seed: SMOTE(random_state=seed),
    "rus": lambda seed: RandomUnderSampler(random_state=seed),
    "nearmiss": lambda _: NearMiss(version=3),
}
