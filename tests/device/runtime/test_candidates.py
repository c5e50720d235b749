import pytest

from pdedge_device.runtime.decision import Decision


@pytest.mark.parametrize(
    ("label", "probabilities", "candidates", "words"),
    [
        ("corona", (0.98, 0.01, 0.01), ("corona",), "corona"),
        ("surface", (0.02, 0.4, 0.58), ("surface", "internal"), "surface or internal"),
        ("corona", (0.4, 0.25, 0.35), ("corona", "surface", "internal"), "corona or surface or internal"),
        ("corona", (0.3, 0.69, 0.01), ("corona", "internal"), "corona or internal"),  # as a long record can be judged
        ("unknown", (0.98, 0.01, 0.01), (), "unknown"),
    ],
)
def test_the_candidates_are_the_label_and_the_classes_not_ruled_out(label, probabilities, candidates, words):
    by_class = dict(zip(("corona", "internal", "surface"), probabilities, strict=True))
    decision = Decision(label, by_class.get(label, 0), by_class, "blank" if label == "unknown" else None, "user")
    assert (decision.candidates, decision.diagnosis) == (candidates, words)
