"""A detector's or a rule's scores on held-out drives: by events, and scan by scan."""

import numpy as np

from scout_learn.core.types import Array, Json
from scout_learn.learn.blockage import threshold_for_recall
from scout_learn.learn.metrics import classification_scores
from scout_learn.learn.stops import Looks
from scout_learn.stats.intervals import grouped_wilson, poisson, wilson

_COMPARED_AT = 0.98  # recall
_RECALLS = np.concatenate([np.arange(0.05, 0.9, 0.05), np.arange(0.9, 1.001, 0.01)]).round(2)


def event_scores(probability: Array, threshold: float, looks: Looks) -> Json:
    """Blockages flagged in time, and false stops. With no distance driven, those have no rate."""
    peaks, kilometres = looks.peaks(probability), looks.clear_kilometres
    thresholds = np.array([threshold, threshold_for_recall(peaks, _COMPARED_AT)])
    stops, stops_compared = looks.false_stops(probability[:, None], thresholds).tolist()
    return {
        "blockages": len(peaks),
        "flagged": wilson(float(np.sum(peaks >= threshold)), len(peaks)),
        "kilometres": kilometres,
        "false_stops": stops,
        "false_stops_per_km": poisson(stops, kilometres),
        "false_stops_at_recall_98": stops_compared,
    }


def scan_scores(probability: Array, threshold: float, looks: Looks) -> Json:
    """Each share, and its 95% interval, which allows for neighbouring scans being alike."""
    probability, blocked, group = (part[looks.definite] for part in (probability, looks.blocked, looks.group))
    alarms, compared = probability >= threshold, threshold_for_recall(probability[blocked], _COMPARED_AT)
    scores = {
        "confusion": classification_scores(blocked, alarms, ("clear", "blocked"))["confusion"],
        "false_alarm_rate_at_recall_98": float(np.mean(probability[~blocked] >= compared)),
    }
    shares = {
        "recall": (alarms, blocked),
        "precision": (blocked, alarms),
        "false_alarm_rate": (alarms, ~blocked),
    }
    for name, (hits, among) in shares.items():
        interval = grouped_wilson(hits[among], group[among]) if among.any() else None
        scores |= {name: float(hits[among].mean()) if interval else None, f"{name}_interval": interval}
    return scores


def curves(probability: Array, looks: Looks) -> Json:
    """False stops against the blockages flagged, and the scans' precision against their recall."""
    peaks = looks.peaks(probability)
    thresholds = np.array([threshold_for_recall(peaks, recall) for recall in _RECALLS])
    stops = looks.false_stops(probability[:, None], thresholds)
    probability, blocked = probability[looks.definite], looks.blocked[looks.definite]
    alarms = [probability >= threshold_for_recall(probability[blocked], recall) for recall in _RECALLS]
    return {
        "flagged": (peaks[:, None] >= thresholds).mean(axis=0).tolist(),
        "false_stops": stops.tolist(),
        "recall": [float(own[blocked].mean()) for own in alarms],
        "precision": [float(blocked[own].mean()) for own in alarms],
    }
