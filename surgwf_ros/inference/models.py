"""The bundles that a pipeline runs, and their compiled networks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from surgwf_ros.bundles.bundle import Bundle, load_bundle
from surgwf_ros.errors import InputError
from surgwf_ros.frames.view import Stereo
from surgwf_ros.inference.features import FeatureExtractor
from surgwf_ros.inference.observer import Observer
from surgwf_ros.inference.options import Options
from surgwf_ros.inference.recogniser import Recogniser
from surgwf_ros.networks.families import Sampling
from surgwf_ros.ontology import Ontology, merge
from surgwf_ros.runtimes.backends import Backend, encoder_key
from surgwf_ros.runtimes.encoding import FrameEncoder, Runner
from surgwf_ros.runtimes.gpu import GpuError


@dataclass(frozen=True)
class ModelSummary:
    """What messages and logs say of the models. The default stands for none."""

    id: str = ""
    procedure: str = ""
    device: str = ""
    validated: bool = False
    simulated: bool = False
    ontology: Ontology | None = None


def load_bundles(model: str) -> list[Bundle]:
    """Load the bundles that the setting `model` names."""
    return [load_bundle(name.strip()) for name in model.strip(", ").split(",")]


class Models:
    """It remembers nothing of any case."""

    def __init__(self, options: Options, *, offline: bool = False, bundles: Sequence[Bundle] = ()) -> None:
        """Check `bundles`, or else those that the options name. This is quick, and `load` does the rest.

        `offline` shares the cores among several frames, which makes a single frame slower.
        """
        self._options = options
        self.bundles = tuple(bundles or load_bundles(options.model))
        self.backend = Backend.choose(options.device, options.precision, offline=offline)
        levels = Counter(level for bundle in self.bundles for level in bundle.manifest.ontology.levels)
        if twice := [level for level, count in levels.items() if count > 1]:
            raise InputError(f"model: more than one of {options.model} answers the {twice[0]}; keep one")
        two_rate = (bundle.manifest.heads.family.sampling is Sampling.TWO_RATE for bundle in self.bundles)
        if options.region_box and not any(two_rate):
            raise InputError(
                "region_box is only for a bundle from import-pmnet; others find the region themselves"
            )
        self.ontology = merge((bundle.manifest.ontology.model_dump() for bundle in self.bundles), "model")
        self.id = ",".join(bundle.id for bundle in self.bundles)
        self.validated = all(bundle.validated for bundle in self.bundles)
        procedures = (_procedure(bundle) for bundle in self.bundles)
        self.procedure = ", ".join(dict.fromkeys(filter(None, procedures)))
        # If several bundles know the instruments or the triplets in view, the last one answers.
        self._in_view_owners = {kind: bundle for bundle in self.bundles for kind in bundle.manifest.in_view}
        self.in_view = {kind: bundle.manifest.in_view[kind] for kind, bundle in self._in_view_owners.items()}
        self.encoders: dict[str, FrameEncoder] = {}  # Bundles with the same key share one.
        self._heads: list[Runner] = []

    @property
    def summary(self) -> ModelSummary:
        return ModelSummary(
            id=self.id,
            procedure=self.procedure,
            device=str(self.backend),
            validated=self.validated,
            simulated=any(bundle.manifest.training.simulated for bundle in self.bundles),
            ontology=self.ontology,
        )

    def load(self) -> None:
        """Compile the networks, unless that is done."""
        if self._heads:
            return
        try:
            self._compile()
        except GpuError as error:
            self.backend = self.backend.without_gpu(error)
            self._compile()

    def _compile(self) -> None:
        owners = {_encoder_key(bundle): bundle for bundle in self.bundles}
        self.encoders = {key: self.backend.bundle_encoder(bundle) for key, bundle in owners.items()}
        self._heads = [self.backend.bundle_heads(bundle) for bundle in self.bundles]

    def new_observer(self, stereo: Stereo | None = None) -> Observer:
        """Return recognisers with no history, for one case."""
        self.load()
        options = self._options
        recognisers = [
            Recogniser(
                bundle,
                heads,
                rate_hz=options.rate_hz,
                region_box=options.region_box,
                in_view=[kind for kind, owner in self._in_view_owners.items() if owner is bundle],
            )
            for bundle, heads in zip(self.bundles, self._heads, strict=True)
        ]
        keys = [_encoder_key(bundle) for bundle in self.bundles]
        extractor = FeatureExtractor(
            self.encoders, stereo or options.stereo, [bundle.palette for bundle in self.bundles]
        )
        return Observer(extractor, recognisers, keys, validated=self.validated, procedure=self.procedure)


def _procedure(bundle: Bundle) -> str:
    training = bundle.manifest.training
    return "the simulator" if training.simulated else training.procedure


def _encoder_key(bundle: Bundle) -> str:
    return encoder_key(bundle.manifest.encoder, bundle.manifest.encoder_sha256)
