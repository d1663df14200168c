import pytest
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from surgwf_ros.networks.encoder import Encoder, with_pretrained_normalisation
from surgwf_ros.networks.specs import IMAGENET, EncoderSpec
from surgwf_ros.training.presets import load_preset

NOT_IMAGENET = EncoderSpec(name="tf_efficientnet_lite0.in1k")


@pytest.mark.parametrize("preset", ["default", "pmnet-paper", "rlls-paper"])
def test_imagenet_normalisation_is_not_stored(preset):
    spec = with_pretrained_normalisation(load_preset(preset).encoder)
    assert "normalisation" not in spec.model_dump_json()
    assert IMAGENET == (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)


def test_another_normalisation_is_stored_and_used():
    stored = with_pretrained_normalisation(NOT_IMAGENET).model_dump(mode="json")
    encoder = Encoder(EncoderSpec(**stored), pretrained=False)
    assert encoder.mean.flatten().tolist() == encoder.std.flatten().tolist() == [127.5] * 3


def test_a_spec_with_no_normalisation_means_imagenet_whatever_its_encoder():
    encoder = Encoder(NOT_IMAGENET, pretrained=False)
    assert (encoder.mean.flatten() / 255).tolist() == pytest.approx(IMAGENET.mean)


@pytest.mark.parametrize(("pooling", "reduce"), [("mean", torch.mean), ("max", torch.amax)])
def test_pooling_reduces_the_last_feature_map(pooling, reduce):
    encoder = Encoder(EncoderSpec(name="resnet10t", pooling=pooling), pretrained=False)
    pictures = torch.randint(256, (2, 64, 96, 3), dtype=torch.uint8)
    last = encoder.backbone.forward_features((pictures.permute(0, 3, 1, 2) - encoder.mean) / encoder.std)
    assert torch.equal(encoder(pictures)[0], reduce(last, (2, 3)))
