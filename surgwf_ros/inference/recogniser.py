"""One bundle at work on one case."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from surgwf_ros.bundles.bundle import Bundle
from surgwf_ros.case.workflow import Label, Workflow
from surgwf_ros.frames.usability import Condition
from surgwf_ros.frames.view import Box, View
from surgwf_ros.inference.decoder import Decoder
from surgwf_ros.inference.history import History, Window
from surgwf_ros.inference.look import measure_light, measure_look
from surgwf_ros.inference.presence import PresenceTracker
from surgwf_ros.inference.region import region_probability
from surgwf_ros.inference.screen import Screen
from surgwf_ros.inference.two_rate import TwoRateHistory
from surgwf_ros.inference.window import GridHistory
from surgwf_ros.networks.families import Sampling
from surgwf_ros.pringle.darkening import DarkeningScale
from surgwf_ros.pringle.evidence import Evidence, Look, Region, RegionSource
from surgwf_ros.runtimes.encoding import Encoded, Runner

_NO_BLOCKING_HEAD = "the model has no blocking head: it has not seen both good and failed clamps"


def _make_history(bundle: Bundle) -> History:
    spec = bundle.manifest.heads
    match spec.family.sampling:
        case Sampling.TIME_GRID:
            return GridHistory(spec, bundle.statistics)
        case Sampling.TWO_RATE:
            return TwoRateHistory()


class Recogniser:
    def __init__(
        self, bundle: Bundle, heads: Runner, *, rate_hz: float, region_box: Box | None, in_view: Sequence[str]
    ) -> None:
        manifest = bundle.manifest
        self.manifest = manifest
        self._heads = heads
        self._output_names = manifest.heads.outputs
        self._region_box = region_box
        self._spacing_s = max(1 / rate_hz, manifest.heads.stride_s)
        self.palette = bundle.palette
        self._screen = Screen(bundle)
        self._presence = {
            kind: PresenceTracker(kind, manifest.in_view[kind], bundle.statistics) for kind in in_view
        }
        self._history = _make_history(bundle)
        self._decoder = Decoder(manifest, bundle.statistics)
        self._region_weights = bundle.statistics.get("region")
        self._darkening = DarkeningScale(manifest.darkening) if manifest.darkening else None
        self._region_source = RegionSource.LEARNED if "region" in bundle.statistics else RegionSource.FIXED
        self._manoeuvre_since_s: float | None = None
        self.logits: dict[str, np.ndarray] = {}  # Of the last frame that was in domain.

    def step(
        self, time_s: float, view: View, frame: Encoded, condition: Condition
    ) -> tuple[Workflow, Evidence | None]:
        """Recognise a usable frame. One that is out of domain enters no history."""
        if refusal := self._screen.refusal(time_s, view, frame.features, condition):
            return refusal, None
        fixed_box = view.from_source(self._region_box) if self._region_box else None
        window = self._history.push(time_s, frame, fixed_box)
        self._run_heads(window)
        workflow = self._decoder.update(time_s, self.logits)
        if self._presence:
            in_view = {
                kind: tracker.update(time_s, frame.features) for kind, tracker in self._presence.items()
            }
            workflow = replace(workflow, in_view=in_view)
        phase = workflow.label("phase")
        self._history.record_phase(phase.id)
        if self.manifest.ontology.clamp is None:
            return workflow, None
        evidence = self._clamp_evidence(time_s, phase, condition)
        if condition is Condition.GOOD:
            evidence = self._with_colour(evidence, phase, view, frame, window)
        return workflow, evidence

    def _run_heads(self, window: Window) -> None:
        width = self.manifest.features
        outputs = self._heads(window.rows[None, :, :width], window.rows[None, :, width:])
        self.logits = {name: output[0] for name, output in zip(self._output_names, outputs, strict=True)}
        if not all(np.isfinite(logits).all() for logits in self.logits.values()):
            raise FloatingPointError("the network's output is not finite")

    def _clamp_evidence(self, time_s: float, phase: Label, condition: Condition) -> Evidence:
        blocking = self.manifest.blocking
        return Evidence(
            role=self.manifest.ontology.roles.get(phase.id),
            confidence=phase.confidence,
            no_verdict=condition.value if blocking else _NO_BLOCKING_HEAD,
            settle_s=blocking.settle_s if blocking else 0.0,
            lag_s=self._track_manoeuvre(time_s),
            spacing_s=self._spacing_s,
            darkening=self._darkening,
        )

    def _with_colour(
        self, evidence: Evidence, phase: Label, view: View, frame: Encoded, window: Window
    ) -> Evidence:
        """Add all that needs the colours of tissue."""
        look: Look | str = ""
        if self._region_weights is not None:
            probability = region_probability(frame.cells, frame.colours, self._region_weights)
            look = measure_look(view.thumbnail, probability)
        return replace(
            evidence,
            ineffective=self._decoder.ineffective(phase.id, self.logits["blocking"]),
            region=Region(self._region_source, view.to_source(window.box), tuple(window.colour.tolist())),
            look=look if isinstance(look, Look) else None,
            no_look=look if isinstance(look, str) else "",
            light=None if self._darkening else measure_light(view.thumbnail),
        )

    def _track_manoeuvre(self, time_s: float) -> float:
        """Return for how long the unfiltered phase has been one that closes or opens the clamp."""
        if int(self.logits["phase"].argmax()) not in self.manifest.ontology.manoeuvres:
            self._manoeuvre_since_s = None
            return 0.0
        if self._manoeuvre_since_s is None:
            self._manoeuvre_since_s = time_s
        return time_s - self._manoeuvre_since_s
